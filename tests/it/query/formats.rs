use std::time::{Duration, UNIX_EPOCH};

use super::File;

#[test]
fn json_is_flattened_however_it_is_wrapped() {
    let a = r#"{"id":1,"home":{"city":"Rome"},"tags":["a","b"]}"#;
    let b = r#"{"id":2,"tags":["b"],"lateKey":1.5}"#;
    for content in [
        format!("[{a},\n{b}]"),
        format!(r#"{{"n":2,"data":{{"items":[{a},{b}]}}}}"#),
        format!("{a}\r\n\r\n{b}\r\n"),
        format!("{a}\n{b}").replace(',', ",\n"),
    ] {
        let file = File::new("a.json", &content);
        assert_eq!(file.values("SELECT id, home_city, late_key FROM t"), "1\tRome\t\n2\t\t1.5", "{content}");
        assert_eq!(file.values("SELECT COUNT(*) FROM t, json_each(tags) WHERE value = 'b'"), "2");
    }
}

#[test]
fn json_that_is_left_out_or_broken_is_named() {
    let sum = "SELECT SUM(n) FROM t";
    let two = File::new("a.json", r#"{"a":[{"n":1}],"b":[{"n":2},{"n":3}]}"#);
    two.run(&[sum]).assert(0, "5\n", "--array picks another of: a");
    two.run(&[sum, "--array=a"]).assert(0, "1\n", "");
    File::new("a.jsonl", "{\"n\":1}\n{\"n\":\n").run(&[sum]).assert(0, "1\n", "line 2");
    File::new("a.json", "[{\"n\":1},\n{\"n\":").run(&[sum]).assert(2, "", "not valid JSON");
}

#[test]
fn logs_and_account_files_have_named_columns() {
    for (content, columns, expected) in [
        (
            r#"10.0.0.1 - bob [10/Oct/2024:13:55:36 -0700] "GET /a?x=1 HTTP/1.1" 200 23 "-" "Fox \"5\" (X)""#,
            "ip, time, method, path, status + bytes, referer IS NULL, agent, user",
            "10.0.0.1\t2024-10-10 13:55:36\tGET\t/a?x=1\t223\t1\tFox \\\"5\\\" (X)\tbob",
        ),
        (r#"::1 - - [10/Oct/2024:13:55:36 +0000] "-" 408 -"#, "ip, status, bytes IS NULL", "::1\t408\t1"),
        (
            "2024-03-05T14:07:09+01:00 box sshd[12]: Failed password user=ann host=far",
            "time, host, program, pid, user, host_2",
            "2024-03-05 14:07:09\tbox\tsshd\t12\tann\tfar",
        ),
        (
            "2024-03-05 14:07:09 ERROR [db] failed took=90ms\r2024-03-05 15:00:00 INFO ok took=120ms\r",
            "HOUR(time), level, component, message, took",
            "14\tERROR\tdb\tfailed took=90ms\t90\n15\tINFO\t\tok took=120ms\t120",
        ),
        (
            r#"ts=2024-03-05T14:07:09Z level=warn msg="disk full""#,
            "ts, msg",
            "2024-03-05 14:07:09\tdisk full",
        ),
        (
            "ann:x:1000:100:Ann,,,:/home/ann:/bin/sh\n",
            "name, uid + gid, home, shell",
            "ann\t1100\t/home/ann\t/bin/sh",
        ),
        ("sudo:x:27:ann,bob\n", "name, gid, members", "sudo\t27\tann,bob"),
    ] {
        assert_eq!(File::new("data", content).values(&format!("SELECT {columns} FROM t")), expected);
    }
}

#[test]
fn syslog_takes_its_year_from_the_file() {
    let file = File::new("auth.log", "Dec 31 23:59:59 box cron: a\nJan  1 00:00:01 box cron: b\n");
    let january_2021 = UNIX_EPOCH + Duration::from_secs(1_610_000_000);
    std::fs::File::open(file.dir.path().join("auth.log")).unwrap().set_modified(january_2021).unwrap();
    assert_eq!(file.values("SELECT time FROM t"), "2020-12-31 23:59:59\n2021-01-01 00:00:01");
}

#[test]
fn a_line_that_does_not_parse_is_kept_and_named() {
    let file = File::new("app.log", "2024-03-05 14:07:09 ERROR failed\nTraceback\n  in main\n");
    file.run(&["SELECT line FROM t WHERE time IS NULL"]).assert(
        0,
        "Traceback\nin main\n",
        "line 2: \"Traceback\", and 1 more",
    );
}
