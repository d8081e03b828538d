//! The same table as people really save it.

use std::io::Write;

use super::File;
use crate::view::pty::Pty;

const CLEAN: &str = "Name,Day,Amount\nZoë,2024-01-05,1250.5\nBob,2024-02-17,20\n";
const ROWS: &str = "Zoë\t2024-01-05\t1250.5\nBob\t2024-02-17\t20";
const ALL: &str = "SELECT name, day, amount FROM t";

#[test]
fn every_spelling_gives_the_same_rows() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(CLEAN.as_bytes()).unwrap();
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " | "),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\r\n\r\n,,,\r\n"),
        CLEAN.replace("20\n", "２０\n").replace("Bob", "Bob\u{a0}"),
        CLEAN.replace("2024-01-05", "45296").replace("2024-02-17", "45339").replace("Day", "Date"),
        CLEAN.replace("Bob", "Name,Day,Amount\nBob"),
        format!("\u{feff}Sales report,,\n,,\n{CLEAN}"),
        format!("Exported,2024-03-01\n{CLEAN}"),
        format!("```csv\n{CLEAN}```\n"),
        "NAME;DAY;AMOUNT\nZoë;5.1.2024;1.250,50 €\nBob;17.2.2024;20,00 €\n".to_owned(),
        "name,day,amount\nZoë,1/5/24,\"$1,250.50\"\nBob,2/17/24, $20\n".to_owned(),
        "name,day,amount\nZoë,\"Jan 5, 2024\",1250.5\nBob,17 February 2024,20\n".to_owned(),
    ];
    for content in texts.map(String::into_bytes).into_iter().chain([utf16, gzip.finish().unwrap()]) {
        let shown = String::from_utf8_lossy(&content);
        let sql = if shown.contains("Date") { ALL.replace("day", "date") } else { ALL.to_owned() };
        assert_eq!(File::new("a.csv", &content).values(&sql), ROWS, "{shown}");
    }
}

#[test]
fn what_is_left_out_or_doubtful_is_named() {
    for (content, expected, said) in [
        (format!("{CLEAN}Total,,1270.5\n"), "2\t1250.5\n", "line 4: \"Total,,1270.5\""),
        (CLEAN.replace("Zoë", ",,EUR\nZoë"), "2\t1250.5\n", "line 2: \",,EUR\""),
        (format!("{CLEAN}Cy,,9\nDi,,unknown\n"), "4\t1250.5\n", "are NULL (line 5: \"unknown\")"),
        (format!("{CLEAN}Cy,,1,5\n"), "3\t1250.5\n", "more cells than the first"),
        (CLEAN.replace("Zoë", "Cy,,9\nDi,,8\n\"Zoë"), "3\t9\n", "close its quote"),
        ("n\tamount\na\t52.000\nb\t900\n".to_owned(), "2\t900\n", "--decimal comma"),
    ] {
        File::new("a.csv", content).run(&["SELECT COUNT(*), MAX(amount) FROM t"]).assert(0, expected, said);
    }
}

#[test]
fn an_ambiguous_column_stops_the_query_until_an_option_settles_it() {
    let file = File::new("a.csv", "name;day;amount\nAnn;01/02/2024;1.234\n");
    assert_eq!(file.values("SELECT name FROM t"), "Ann");
    for (sql, said, flag, expected) in [
        ("SELECT day FROM t", "--dates mdy (line 2: \"01/02/2024\")", "--dates=mdy", "2024-01-02\n"),
        ("SELECT day FROM t", "--dates dmy", "--dates=dmy", "2024-02-01\n"),
        ("SELECT amount FROM t", "--decimal comma (line 2: \"1.234\")", "--decimal=comma", "1234\n"),
    ] {
        file.run(&[sql]).assert(2, "", said);
        file.run(&[&sql.replace(" FROM", " || '' FROM"), flag]).assert(0, expected, "");
    }
}

#[test]
fn another_column_settles_an_ambiguous_one() {
    let file = File::new("a.csv", "start;end;amount;rate\n01/02/2024;13/02/2024;1.234;0,5\n");
    assert_eq!(file.values("SELECT start, amount FROM t"), "2024-02-01\t1234");
}

#[test]
fn another_encoding_is_detected_and_named_and_can_be_given() {
    let file = File::new("a.csv", b"name,n\nM\xfcller,1\nZo\xeb,2\n");
    file.run(&["SELECT n FROM t WHERE name = 'müller'"]).assert(0, "1\n", "read as windows-1252");
    file.run(&["SELECT name FROM t WHERE n = 2", "--encoding=koi8-r"]).assert(0, "ZoК\n", "");
}

#[test]
fn what_would_mislead_gives_the_right_answer() {
    let zones = "n,at\na,2024-01-01 10:00+09:00\nb,2024-01-01 08:00-05:00\n";
    let proxied = "192.0.2.7, 10.0.0.1 - - [10/Oct/2024:13:55:36 +0000] \"GET / HTTP/1.1\" 200 1\n";
    for (name, content, sql, expected) in [
        ("a.csv", "item,n\na,10\nb,25\n,35\n", "SELECT SUM(n), COUNT(*) FROM t", "35\t2"),
        ("a.csv", "item,n\na,1\nb,2\nc,4\nd,9\nTotaal,16\n", "SELECT COUNT(*) FROM t", "4"),
        ("a.csv", "item,n\na,1\nb,2\nc,3\n", "SELECT SUM(n) FROM t", "6"),
        ("a.csv", "n,born\na,01/15/68\nb,02/20/75\n", "SELECT MIN(YEAR(born)) FROM t", "1968"),
        ("a.csv", zones, "SELECT n FROM t ORDER BY at", "a\nb"),
        ("a.csv", "n,at\na,10:00+09:00\nb,08:00-05:00\n", "SELECT MIN(at) FROM t", "10:00+09:00"),
        ("a.csv", "app,python\na,3.10\nb,3.9\nc,3.1\n", "SELECT python FROM t WHERE app <> 'b'", "3.10\n3.1"),
        ("a.json", r#"[{"v":3.10},{"v":3.9}]"#, "SELECT * FROM t LIMIT 1", "3.10"),
        (
            "a.csv",
            "n,p\na,$5.00\nb,$7.50\nc,pending\nd,$1.00\ne,\n",
            "SELECT n, p FROM t WHERE p = 'pending'",
            "c\tpending",
        ),
        ("a.csv", "n,d\na,15/01/2024\nb,16/01/2024\n", "SELECT n FROM t WHERE d > '15/01/2024'", "b"),
        ("a.csv", "id,n\nab3x,1\naB3x,2\n", "SELECT COUNT(DISTINCT id) FROM t", "2"),
        ("a.csv", "a,b\n1,2\n3,4\nb,a,c\n6,5,0\n8,7,0\n9,9,1\n", "SELECT SUM(a), COUNT(c) FROM t", "25\t3"),
        ("a.csv", "city,n\nLiège,1\nLie\u{300}ge,2\n", "SELECT SUM(n) FROM t GROUP BY city", "3"),
        ("a.jsonl", "{\"p\":1,\"P\":2}\n", "SELECT p, P, \"P\" FROM t", "1\t2\t2"),
        ("access.log", proxied, "SELECT ip FROM t", "192.0.2.7"),
        ("a.csv", "item,n\n\"pipe 2\\\" wide\",1\n", "SELECT item FROM t", "pipe 2\" wide"),
    ] {
        File::new(name, content).run(&[sql]).assert(0, &format!("{expected}\n"), "");
    }
}

#[test]
fn or_a_refusal_that_names_the_cause() {
    for (content, sql, said) in [
        ("n,views\na,10K\nb,900\nc,2K\n", "SELECT n FROM t ORDER BY views DESC", "line 2: \"10K\""),
        ("n,size\na,9\nb,about 9\nc,80\nd,7\n", "SELECT MAX(size) FROM t", "cannot be put in order"),
        ("n,born\na,01/15/68\n", "SELECT born FROM t", "--years past"),
    ] {
        File::new("a.csv", content).run(&[sql]).assert(2, "", said);
    }
}

#[test]
fn a_terminal_gets_escape_sequences_spelled_out() {
    let file = File::new("a.csv", "name,n\n\x1b[2Jann,1\n");
    for format in ["plain", "csv", "source"] {
        let (_, shown) =
            Pty::start(file.command().args(["a.csv", "SELECT * FROM t", "--format", format])).finish();
        assert!(shown.contains("\\x1b[2Jann") && !shown.contains('\x1b'), "{shown:?}");
    }
}

#[test]
fn na_is_null_unless_it_is_a_code_among_codes() {
    let file = File::new("a.csv", "region,name,n\nEU,Ann,1\nNA,NA,NA\nAPAC,null,-\n");
    assert_eq!(file.values("SELECT COUNT(region), COUNT(name), COUNT(n) FROM t"), "3\t1\t1");
}

#[test]
fn a_header_is_told_from_a_first_row() {
    for (content, flags, expected) in [
        ("ann,3\nbob,4\n", &[][..], "c1,c2\nann,3\n"),
        ("name,2023,2024\nann,3,4\n", &[], "name,c2023,c2024\nann,3,4\n"),
        ("ann,red\nbob,red\n", &[], "c1,c2\nann,red\n"),
        ("ann,red\nbob,blue\n", &["--has-header=no"], "c1,c2\nann,red\n"),
        ("5\n6\n", &[], "c1\n5\n"),
        ("x:y\na:b\n1:2\n", &["--skip=1", "--separator=:"], "a,b\n1,2\n"),
    ] {
        let arguments = [&["SELECT * FROM t LIMIT 1", "--format=csv"], flags].concat();
        File::new("a.csv", content).run(&arguments).assert(0, expected, "");
    }
}
