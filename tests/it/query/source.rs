//! `--format source` and `--with`.

use super::File;

fn excerpt(name: &str, content: &[u8], sql: &str) -> Vec<u8> {
    let output = File::new(name, content).command().args([name, sql, "--format=source"]).output().unwrap();
    assert!(output.status.success(), "{sql}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[test]
fn saved_rows_are_the_files_own() {
    let orders = &b"Orders;;\r\nRegion;Unit Price;Phone\r\nNorth;3,10;+49 30\r\nSouth;4,00;N/A\r\nNorth;pending;\"M\xfcller; 1\"\r\nSouth;1,50;\r\n"[..];
    let items = &b"{\"items\": [\n  {\"a\": 1.50, \"ok\": true, \"in\": {\"b\": []}},\n  {\"a\": 2, \"ok\": false}\n]}"[..];
    let log = &b"2024-03-05 14:07:09 ERROR  x\n2024-03-05 14:07:10 INFO y\n"[..];
    let cases: [(&str, &[u8], &str, &[u8]); 6] = [
        (
            "a.csv",
            orders,
            "SELECT * FROM t WHERE region = 'north'",
            b"Region;Unit Price;Phone\r\nNorth;3,10;+49 30\r\nNorth;pending;\"M\xfcller; 1\"\r\n",
        ),
        (
            "a.csv",
            orders,
            "SELECT phone, unit_price, unit_price / 2 AS half FROM t LIMIT 2",
            b"Phone;Unit Price;half\r\n+49 30;3,10;1,55\r\nN/A;4,00;2,00\r\n",
        ),
        (
            "a.json",
            items,
            "SELECT * FROM t WHERE ok",
            b"[\n  {\"a\": 1.50, \"ok\": true, \"in\": {\"b\": []}}\n]\n",
        ),
        ("a.json", items, "SELECT ok, a FROM t WHERE ok", b"[\n  {\"ok\": true, \"a\": 1.50}\n]\n"),
        ("a.log", log, "SELECT * FROM t WHERE level = 'error'", b"2024-03-05 14:07:09 ERROR  x\n"),
        ("a.csv", b"a,b\nx,1\nx,1\ny,2", "SELECT DISTINCT * FROM t ORDER BY 2 DESC", b"a,b\ny,2\nx,1\n"),
    ];
    for (name, content, sql, expected) in cases {
        assert_eq!(
            excerpt(name, content, sql).escape_ascii().to_string(),
            expected.escape_ascii().to_string(),
            "{sql}"
        );
    }
}

#[test]
fn further_files_are_joined() {
    let file = File::new("orders.csv", "id,part,qty\n1,007,2\n2,012,1\n");
    std::fs::write(
        file.dir.path().join("parts.json"),
        r#"[{"part":"007","price":3.10},{"part":"012","price":5}]"#,
    )
    .unwrap();
    for (sql, flag, expected) in [
        (
            "SELECT id, price, qty * price FROM t JOIN parts USING (part)",
            "--header",
            "id\tprice\tqty * price\n1\t3.10\t6.2\n2\t5\t5\n",
        ),
        (
            "SELECT t.* FROM t JOIN t2 ON t.part = t2.part WHERE price > 4",
            "--format=source",
            "id,part,qty\n2,012,1\n",
        ),
        (
            "DELETE FROM t WHERE part IN (SELECT part FROM parts WHERE price > 4)",
            "--write",
            "orders.csv: deleted 1 row; the table has 1 row\n",
        ),
    ] {
        file.run(&[sql, flag, "--with", "parts.json"]).assert(0, expected, "");
    }
    file.run(&["DELETE FROM parts", "--write", "--with", "parts.json"]).assert(2, "", "only the table t");
}
