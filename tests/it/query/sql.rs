use std::fs;

use super::{File, SALES, ran};

#[test]
fn a_query_means_what_its_writer_meant() {
    let file = File::new("sales-2024.csv", SALES);
    for (sql, expected) in [
        ("SELECT COUNT(*) FROM t;", "4"),
        ("SELECT COUNT(*) FROM sales-2024.csv", "4"),
        ("SELECT MAX(qty) FROM 'sales-2024.csv'", "1200"),
        ("SELECT MAX(sales_2024.qty) FROM sales_2024", "1200"),
        ("SELECT SUM(unit_price) FROM t WHERE unit_price < 1", "0.3"),
        (r#"SELECT MAX("Unit Price ($)"), MIN(UnitPrice) FROM t"#, "1250.5\t0.1"),
        ("SELECT qty / 2, 24 / 2, 'a/b' FROM t WHERE order = 1", "1.5\t12\ta/b"),
        ("SELECT region, SUM(qty) FROM t GROUP BY region ORDER BY 2", "North\t4\nSouth\t10\nEast\t1200"),
        ("SELECT COUNT(*) FROM t WHERE from_ = 'zoË' AND \"From\" LIKE 'zoë%'", "2"),
        ("SELECT order FROM t ORDER BY unit_price, order LIMIT 1", "2"),
        ("SELECT order FROM t ORDER BY unit_price NULLS FIRST LIMIT 1", "3"),
        ("SELECT order FROM t WHERE unit_price = ''", "3"),
        ("SELECT code FROM t WHERE code = 12", "012"),
        ("SELECT SUM(paid), SUM(paid = true), SUM(paid = 'TRUE') FROM t WHERE paid", "3\t3\t3"),
        ("SELECT COUNT(*) FROM t WHERE strftime('%m', date) = 3 AND YEAR(date) = '2024'", "2"),
        ("SELECT COUNT(*) FROM t WHERE EXTRACT(MONTH FROM date) IN ('01', 2)", "2"),
        (
            "SELECT CAST(date AS DATE), DAYNAME(date) FROM t WHERE date < DATE '2024-02-01'",
            "2024-01-05\tFriday",
        ),
        ("SELECT MEDIAN(qty), ROUND(STDDEV(order), 2), FLOOR(7 / 2) FROM t", "6.5\t1.29\t3"),
        ("SELECT CONCAT(LEFT(region, 2), qty) FROM t WHERE region REGEXP '^s'", "So10"),
        ("SELECT REGEXP_EXTRACT('from 1.2.3.4 port', 'from (\\S+)'), HOUR(1700000000)", "1.2.3.4\t22"),
        ("SELECT SUM(qty) OVER (ORDER BY order ROWS 1 PRECEDING) FROM t LIMIT 2", "3\n13"),
        ("WITH m AS (SELECT MAX(qty) AS most FROM t) SELECT order FROM t, m WHERE qty = most", "4"),
    ] {
        assert_eq!(file.answer(sql), expected, "{sql}");
    }
}

#[test]
fn rows_are_printed_in_each_format() {
    let file = File::new("sales.csv", SALES);
    let sql = "SELECT region || ', x' AS r, qty/2 FROM t LIMIT 2";
    for (flag, expected) in [
        ("--header", "r\tqty/2\nNorth, x\t1.5\nSouth, x\t5\n"),
        ("--format=tsv", "r\tqty/2\nNorth, x\t1.5\nSouth, x\t5\n"),
        ("--format=csv", "r,qty/2\n\"North, x\",1.5\n\"South, x\",5\n"),
        ("--format=json", "[\n{\"r\":\"North, x\",\"qty/2\":1.5},\n{\"r\":\"South, x\",\"qty/2\":5}\n]\n"),
    ] {
        file.run(&[sql, flag]).assert(0, expected, "");
    }
}

#[test]
fn nothing_exits_1_and_a_mistake_exits_2_with_its_cure() {
    let file = File::new("sales.csv", SALES);
    for (sql, code, said) in [
        ("SELECT qty FROM t WHERE qty < 0", 1, "no rows"),
        ("SELECT SUM(qty) FROM t WHERE qty < 0", 1, "NULL"),
        ("SELECT price FROM t", 2, "Did you mean unit_price? The columns of t are: order, date, region"),
        ("SELECT qty FROM t WHERE region = \"North\"", 2, "single quotes"),
        ("SELECT qty FROM orders", 2, "the table is t"),
        ("SELECT SUM(region) FROM t", 2, "region is text"),
        ("SELECT TOP 1 qty FROM t", 2, "LIMIT n"),
        ("SELECT qty FROM t WHERE qty = MAX(qty)", 2, "subquery"),
        ("SELECT 1; SELECT 2", 2, "more than one"),
        ("SELECT qty FROM t ORDER BY", 2, "incomplete"),
        (" ", 2, "empty"),
    ] {
        file.run(&[sql]).assert(code, "", said);
    }
}

#[test]
fn nothing_is_written() {
    let file = File::new("sales.csv", SALES);
    for (sql, said) in [
        ("DELETE FROM t", "only SELECT"),
        ("WITH x AS (SELECT 1) DELETE FROM t", "only SELECT"),
        ("; ATTACH 'new.db' AS new", "only SELECT"),
        ("/* copy */ VACUUM INTO 'new.db'", "only SELECT"),
        // A build without .cargo/config.toml has the function, switched off.
        (
            "SELECT load_extension('new')",
            option_env!("LIBSQLITE3_FLAGS").map_or("not authorized", |_| "no such function"),
        ),
    ] {
        file.run(&[sql]).assert(2, "", said);
    }
    assert_eq!(fs::read_dir(file.dir.path()).unwrap().count(), 1);
}

#[test]
fn a_dash_is_stdin() {
    let file = File::new("sales.csv", SALES);
    let stdin = fs::File::open(file.dir.path().join("sales.csv")).unwrap();
    ran(file.command().args(["-", "SELECT SUM(qty) FROM t"]).stdin(stdin)).assert(0, "1214\n", "");
}

#[test]
fn lookalikes_give_the_right_result() {
    let paid = "paid,d\nyes,2024-01-05\nno,2024-02-05\nyes,2024-03-05\n";
    for (content, sql, expected) in [
        (
            "Stock,Change,Change %\na,10,1\nb,20,2\n",
            r#"SELECT SUM("Change %"), SUM("Change") FROM t"#,
            "3\t30",
        ),
        ("name,phone_calls\na,9\nb,100\n", "SELECT MAX(phone_calls) FROM t", "100"),
        ("name,sales_to_date\na,25000\nb,41000\n", "SELECT SUM(sales_to_date) FROM t", "66000"),
        (r#"[{"w":1.125,"rooms":"1,2"},{"w":2.375,"rooms":"3,4"}]"#, "SELECT SUM(w) FROM t", "3.5"),
        (paid, "SELECT SUM(t.paid), SUM(IIF(paid, 1, 0)) FROM t WHERE t.paid", "2\t2"),
        (paid, "SELECT COUNT(*) FROM t WHERE strftime('%m', d) NOT IN (1, 2) AND '2024' = YEAR(d)", "1"),
        (paid, "SELECT SUM(CASE strftime('%m', d) WHEN 1 THEN 1 END) FROM t", "1"),
        (paid, "SELECT julianday(MAX(d)) - julianday(MIN(d)) FROM t", "60"),
        ("n,d\n1,01.02.2024\n2,03.25.2024\n", "SELECT DATE(MIN(d)) FROM t", "2024-01-02"),
        ("n,d\n1,01.02.2024\n2,03.04.2024\n", "SELECT DATE(MIN(d)) FROM t", "2024-02-01"),
        (",status,note\nalpha,ok,new\nbeta,ok,12\ngamma,bad,13\n", "SELECT COUNT(status) FROM t", "3"),
        ("user\nann\nuser\nbob\n", "SELECT COUNT(*) FROM t", "3"),
    ] {
        let name = if content.starts_with('[') { "a.json" } else { "a.csv" };
        assert_eq!(File::new(name, content).answer(sql), expected, "{sql}");
    }
}

#[test]
fn arithmetic_that_would_mislead_is_refused() {
    let file =
        File::new("a.csv", "amount,d,w,rooms\n12,2024-01-05,1.125,\"1,2\"\nask,2024-02-05,2.375,\"3,4\"\n");
    for (sql, said) in [
        ("SELECT SUM(t.amount) FROM t", "amount is text"),
        ("SELECT SUM(amount * 2) FROM t", "amount is text"),
        ("SELECT MAX(d) - MIN(d) FROM t", "DATEDIFF"),
        ("SELECT CAST(d AS DATE) + 7 FROM t", "DATEDIFF"),
        ("SELECT SUM(w) FROM t", "--decimal"),
    ] {
        file.run(&[sql]).assert(2, "", said);
    }
}
