//! Seeded properties, against one real executor each.

use std::cell::RefCell;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::executor::Executor;

fn check<S: Strategy>(inputs: S, property: impl Fn(&mut Executor, S::Value)) {
    let config =
        ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let executor = RefCell::new(Executor::start());
    let outcome = TestRunner::new(config).run(&inputs, |input| {
        property(&mut executor.borrow_mut(), input);
        Ok(())
    });
    outcome.unwrap();
}

/// Random bytes are hardly ever text, so text and terminal noise get their own share.
fn content() -> impl Strategy<Value = Vec<u8>> {
    let noise =
        select(vec![&b"word "[..], b"\n", b"\r", b"\x1b[1m", b"\x1b", b"\xff", b"\xe2\x82", "😀".as_bytes()]);
    prop_oneof![
        vec(any::<u8>(), 0..6000),
        "[aé€😀\n]{0,3000}".prop_map(String::into_bytes),
        vec(noise, 0..3000).prop_map(|pieces| pieces.concat()),
    ]
}

#[test]
fn any_line_gets_one_reply_and_the_next_request_works() {
    let damaged = (any::<prop::sample::Index>(), vec(any::<u8>(), 0..3)).prop_map(|(at, bytes)| {
        let mut line = br#"{"id":1,"name":"read_file","arguments":{"path":"a","offset":10}}"#.to_vec();
        let at = at.index(line.len());
        line.splice(at..=at, bytes);
        line
    });
    check(prop_oneof![vec(any::<u8>(), 0..200), damaged], |executor, mut line| {
        line.retain(|byte| *byte != b'\n');
        executor.send_bytes(&[&line[..], b"\n"].concat());
        executor.request("next", "kill_jobs", json!({}));
        if !line.trim_ascii().is_empty() {
            assert_eq!(executor.reply()["ok"], false);
        }
        assert_eq!(executor.reply()["id"], "next");
    });
}

#[test]
fn any_output_under_any_cap_keeps_its_ends_and_counts_the_rest() {
    check((content(), prop_oneof![0..20usize, 0..9000usize]), |executor, (bytes, cap)| {
        let arguments = json!({"command": "cat", "stdin_base64": STANDARD.encode(&bytes), "max_output": cap});
        let result = &executor.call("run_shell", arguments)["result"];
        let (output, omitted) =
            (result["output"].as_str().unwrap(), result["omitted_bytes"].as_u64().unwrap() as usize);
        if bytes.len() <= cap {
            return assert_eq!((output, omitted), (&*String::from_utf8_lossy(&bytes), 0));
        }
        assert!((cap.saturating_sub(6)..=cap).contains(&(bytes.len() - omitted)));
        let cut_at = |end: usize| {
            let (head, tail) =
                (String::from_utf8_lossy(&bytes[..end]), String::from_utf8_lossy(&bytes[end + omitted..]));
            format!("{head}\n[… {omitted} bytes omitted …]\n{tail}")
        };
        assert!((0..=(cap / 2).min(bytes.len() - omitted)).rev().take(4).any(|end| cut_at(end) == output));
        assert!(str::from_utf8(&bytes).is_err() || !output.contains('\u{fffd}'));
    });
}

fn page_bytes(result: &Value) -> Vec<u8> {
    match result["content"].as_str() {
        Some(text) => text.into(),
        None => STANDARD.decode(result["content_base64"].as_str().unwrap()).unwrap(),
    }
}

#[test]
fn any_file_read_in_pages_of_any_size_is_the_file() {
    check((content(), prop_oneof![1..6usize, 1..9000usize]), |executor, (mut bytes, page_size)| {
        bytes.truncate(page_size * 24);
        executor.call("write_file", json!({"path": "file", "content_base64": STANDARD.encode(&bytes)}));
        let text_length = bytes.utf8_chunks().next().map_or(0, |chunk| chunk.valid().len());
        let (mut seen, mut offset) = (Vec::new(), json!(0));
        while !offset.is_null() {
            assert_eq!(offset, seen.len());
            let arguments = json!({"path": "file", "offset": offset, "max_bytes": page_size});
            let result = &executor.call("read_file", arguments)["result"];
            let page = page_bytes(result);
            assert!(page.len() <= page_size || result["content"].as_str().unwrap().chars().count() == 1);
            assert_eq!(page.is_empty(), bytes.is_empty());
            seen.extend(page);
            assert!(seen.len() > text_length || result["content"].is_string());
            offset = result["next_offset"].clone();
        }
        assert_eq!(seen, bytes);
    });
}
