//! A small model changes a table by SQL, and a conversation stays with its table.

use super::{last_message, scripted, sql};
use crate::support::run::{Place, Ran};

const STOCK: &str =
    "Stock list\r\n\r\nid;item;price\r\n007;\"nut; small\";3,10\r\n008;bolt;1,50\r\n009;clip;2,00\r\n";

fn stocked() -> Place {
    let place = Place::fresh();
    place.write("stock.csv", STOCK);
    place
}

/// The last query is also the second opinion.
fn ask(place: &Place, task: &str, queries: &[&str]) -> Ran {
    let steps = queries.iter().chain(queries.last()).map(|query| sql(query));
    let run = scripted(steps).flags(&["--max-turns", "5"]).at(place);
    if place.state().join("hh-tools").exists() { run.flags(&["--continue"]) } else { run }.task(task)
}

#[test]
fn a_change_keeps_every_other_byte_and_says_how_many_rows_it_took() {
    let place = stocked();
    let ran = ask(&place, "bolt is 1.7 now in stock.csv", &["UPDATE t SET price = 1.7 WHERE item = 'bolt'"]);
    assert_eq!((ran.status(), place.read("stock.csv")), ("done", STOCK.replace("1,50", "1,70")));
    assert!(ran.summary().contains("changed 1 row") && ran.ending["chat"].as_str().unwrap().contains("1,70"));
}

#[test]
fn a_new_column_gets_its_values() {
    let place = stocked();
    ask(
        &place,
        "add a double column to stock.csv, twice the price",
        &["ALTER TABLE t ADD COLUMN double AS price * 2"],
    );
    assert!(
        place.read("stock.csv").contains("price;double\r\n007;\"nut; small\";3,10;6,2"),
        "{}",
        place.read("stock.csv")
    );
}

#[test]
fn a_change_that_goes_astray_is_not_made() {
    let all_repeats = "DELETE FROM t WHERE item IN (SELECT item FROM t GROUP BY item HAVING item = 'clip')";
    for query in ["DELETE FROM t", all_repeats, "DELETE FROM t WHERE item = 'clip' OR item <> 'Lima'"] {
        let place = stocked();
        let ran = ask(&place, "remove the clip row from stock.csv", &[query; 12]);
        assert_eq!((ran.status(), &*place.read("stock.csv")), ("incomplete", STOCK), "{}", ran.stdout);
    }
}

#[test]
fn a_select_does_not_pass_for_a_sort() {
    let place = stocked();
    let queries = ["SELECT * FROM t ORDER BY price", "ALTER TABLE t ORDER BY price"];
    let ran = ask(&place, "sort stock.csv by price", &queries);
    assert!(last_message(&ran.requests[1]).contains(queries[1]));
    assert!(ran.status() == "done" && place.read("stock.csv").contains("price\r\n008"), "{}", ran.stdout);
}

#[test]
fn a_follow_up_finds_the_table_keeps_its_filter_and_saves_the_file_s_own_rows() {
    let place = stocked();
    let first = ask(&place, "how many have a price over 1.9?", &["SELECT COUNT(*) FROM t WHERE price > 1.9"]);
    assert_eq!(first.summary(), "2");
    let ran =
        ask(&place, "save those to dear.csv", &["SELECT * FROM t", "SELECT * FROM t WHERE price > 1.9"]);
    assert!(last_message(&ran.requests[1]).contains("Only the rows WHERE price > 1.9"), "{}", ran.stdout);
    assert!(
        place.read("dear.csv").ends_with("id;item;price\r\n007;\"nut; small\";3,10\r\n009;clip;2,00\r\n")
    );
}

#[test]
fn a_correction_does_not_add_the_row_again() {
    let place = stocked();
    let insert = |price| format!("INSERT INTO t VALUES ('010', 'pin', {price})");
    ask(&place, "add item pin to stock.csv, id 010, price 4", &[&insert(4)]);
    ask(&place, "no, the price is 5", &[&insert(5), "UPDATE t SET price = 5 WHERE item = 'pin'"]);
    assert_eq!(place.read("stock.csv"), format!("{STOCK}010;pin;5,00\r\n"));
}

#[test]
fn a_corrected_question_changes_nothing() {
    let place = stocked();
    let price = |item| format!("SELECT price FROM t WHERE item = '{item}'");
    ask(&place, "what is the price of the bolt in stock.csv?", &[&price("bolt")]);
    let ran =
        ask(&place, "no, the clip", &["UPDATE t SET item = 'clip' WHERE item = 'bolt'", &price("clip")]);
    assert_eq!((ran.summary(), &*place.read("stock.csv")), ("2,00", STOCK), "{}", ran.stdout);
}
