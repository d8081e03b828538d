//! `--write`.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use super::{File, SALES, ran};

#[test]
fn a_change_is_made_in_the_files_own_form() {
    let nested = "[{\"id\":1,\"home\":{\"city\":\"Rome\"},\"ok\":true},{\"id\":2,\"ok\":false}]";
    for (name, before, sql, after) in [
        (
            "a.csv",
            "n,p\na,19.99\nb,pending\nc,1.00\nd,2.00\n",
            "UPDATE t SET p = p * 1.1",
            "n,p\na,21.99\nb,pending\nc,1.10\nd,2.20\n",
        ),
        ("a.csv", "n,p\na,19.99\n", "UPDATE a SET p = 0.125", "n,p\na,0.125\n"),
        (
            "a.csv",
            "n,s\na,N/A\nb,\nc,x\n",
            "UPDATE t SET s = '' WHERE n = 'c'; UPDATE t SET s = 'y' WHERE s = 'N/A'",
            "n,s\na,y\nb,\nc,\n",
        ),
        ("a.csv", "n,paid\na,Yes\nb,No\n", "UPDATE t SET paid = NOT paid", "n,paid\na,No\nb,Yes\n"),
        (
            "a.csv",
            "n,d\n a ,15/01/2024\n",
            "UPDATE t SET d = strftime('%Y-%m-%d', d)",
            "n,d\n a ,2024-01-15\n",
        ),
        ("a.csv", "n, q\na, 1\nb, 2\n", "INSERT INTO t VALUES ('c', 3)", "n, q\na, 1\nb, 2\nc, 3\n"),
        ("a.csv", "n,q\n", "INSERT INTO t VALUES ('c', 3)", "n,q\nc,3\n"),
        ("a.csv", "n,q\na,N/A\nb,1", "DELETE FROM t; INSERT INTO t (n) VALUES ('c')", "n,q\nc,"),
        (
            "a.csv",
            "n,q,p\na,2,1.50\nb,1,2.00\nTotal,3,3.50\n",
            "ALTER TABLE t ADD \"Line Sum\" REAL; UPDATE t SET line_sum = q * p",
            "n,q,p,Line Sum\na,2,1.50,3.00\nb,1,2.00,2.00\nTotal,3,3.50,\n",
        ),
        ("a.csv", "n,q\nb,1\na,2\nb,3\n", "SELECT * FROM t GROUP BY n", "n,q\nb,1\na,2\n"),
        ("a.csv", "n,q\nb,1\n# c\na,2\n", "SELECT * FROM t ORDER BY n", "n,q\na,2\n# c\nb,1\n"),
        (
            "a.json",
            nested,
            "UPDATE t SET home_city = 'Oslo'",
            "[{\"id\":1,\"home\":{\"city\":\"Oslo\"},\"ok\":true},{\"id\":2,\"ok\":false,\"home\":{\"city\": \"Oslo\"}}]",
        ),
        (
            "a.json",
            nested,
            "UPDATE t SET ok = 1; DELETE FROM t WHERE id = 1; ALTER TABLE t ADD new BOOLEAN DEFAULT FALSE",
            "[{\"id\":2,\"ok\":true,\"new\":false}]",
        ),
        ("a.json", nested, "DELETE FROM t", "[]"),
    ] {
        let file = File::new(name, before);
        let ran = file.run(&["--write", sql]);
        assert_eq!(
            (ran.code, &*String::from_utf8(file.bytes()).unwrap()),
            (Some(0), after),
            "{sql}: {ran:?}"
        );
    }
}

#[test]
fn what_fails_leaves_the_file_as_it_was() {
    let latin = &b"name,n\nM\xfcller,1\n"[..];
    let cases: [(&[u8], &str, i32, &str); 11] = [
        (SALES.as_bytes(), "UPDATE t SET qty = qty", 1, "no row was changed"),
        (SALES.as_bytes(), "UPDATE t SET qty = 0; UPDATE t SET nope = 1", 2, "no such column: nope"),
        (SALES.as_bytes(), "SELECT * FROM t WHERE qty > 5", 2, "use DELETE"),
        (SALES.as_bytes(), "UPDATE t SET qty = 0; SELECT * FROM t", 2, "beside other statements"),
        (SALES.as_bytes(), "DROP TABLE t", 2, "--write takes"),
        (SALES.as_bytes(), "ALTER TABLE t ADD region", 2, "already has"),
        (latin, "UPDATE t SET name = '李'", 2, "lacks a character"),
        (b"\xef\xbb\xbfname,n\nM\xfcller,1\n", "UPDATE t SET n = 2", 2, "could not be kept"),
        (b"name,n\na,1\nb,c,2\nd,3\n", "UPDATE t SET n = 2", 2, "line 3"),
        (b"n,d\n1,01/02/2024\n", "UPDATE t SET d = '2024-05-06'", 2, "--dates"),
        (b"2024-03-05 14:07:09 ERROR x\n", "DELETE FROM t", 2, "is a log"),
    ];
    for (content, sql, code, said) in cases {
        let file = File::new(if said == "is a log" { "a.log" } else { "a.csv" }, content);
        file.run(&["--write", sql]).assert(code, "", said);
        assert_eq!((&*file.bytes(), fs::read_dir(file.dir.path()).unwrap().count()), (content, 1), "{sql}");
    }
}

#[test]
fn the_mode_and_the_links_stay() {
    let file = File::new("a.csv", "n\n1\n2\n");
    let path = |name| file.dir.path().join(name);
    fs::set_permissions(path("a.csv"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("a.csv", path("soft.csv")).unwrap();
    let add_one = |name| ran(file.command().args(["--write", name, "UPDATE t SET n = n + 1"]));
    add_one("soft.csv").assert(0, "soft.csv: changed 2 rows; the table has 2 rows\n", "");
    fs::hard_link(path("a.csv"), path("hard.csv")).unwrap();
    assert_eq!(add_one("hard.csv").code, Some(0));
    assert!(path("soft.csv").is_symlink());
    assert_eq!(
        (file.bytes(), path("a.csv").metadata().unwrap().mode() & 0o777),
        (b"n\n3\n4\n".into(), 0o640)
    );
}
