//! `hh-tools mcp` on the wire. The official client has its turn in tests/python.

use serde_json::{Value, json};

use crate::support::executor::{Executor, eventually};

fn start() -> Executor {
    Executor::subcommand("mcp", |_| {})
}

fn request(id: u32, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

fn shell(id: u32, command: &str) -> Value {
    request(id, "tools/call", json!({"name": "run_shell", "arguments": {"command": command, "stream": true}}))
}

fn ask(server: &mut Executor, message: &Value) -> Value {
    server.send(message);
    server.receive()
}

fn in_revision(revision: &str) -> Value {
    json!({"_meta": {"io.modelcontextprotocol/protocolVersion": revision, "io.modelcontextprotocol/clientCapabilities": {}}})
}

#[test]
fn initialize_agrees_to_a_known_revision_and_offers_the_latest_otherwise() {
    let known = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"].map(|revision| (revision, revision));
    for (asked, agreed) in known.into_iter().chain([("1999-01-01", "2025-11-25")]) {
        let response = ask(&mut start(), &request(1, "initialize", json!({"protocolVersion": asked})));
        assert_eq!(response["result"]["protocolVersion"], agreed);
        assert_eq!(response["result"]["capabilities"], json!({"tools": {}}));
    }
}

#[test]
fn only_a_stateless_request_gets_the_stateless_fields() {
    let mut server = start();
    let fields =
        |response: Value| response["result"].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let stateless = ask(&mut server, &request(1, "tools/list", in_revision("2026-07-28")));
    assert_eq!(fields(stateless), ["tools", "ttlMs", "cacheScope", "resultType", "_meta"]);
    assert_eq!(fields(ask(&mut server, &request(2, "tools/list", json!({})))), ["tools"]);
}

#[test]
fn a_wrong_message_gets_its_json_rpc_code() {
    let mut server = start();
    let without_capabilities = json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}});
    for (line, id, code) in [
        ("{".to_owned(), json!(null), -32700),
        ("[]".to_owned(), json!(null), -32600),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#.to_owned(), json!(null), -32600),
        (r#"{"id":1,"method":"ping"}"#.to_owned(), json!(1), -32600),
        (request(1, "resources/list", json!({})).to_string(), json!(1), -32601),
        (request(1, "ping", in_revision("2026-07-28")).to_string(), json!(1), -32601),
        (request(1, "tools/list", json!([])).to_string(), json!(1), -32602),
        (request(1, "tools/list", without_capabilities).to_string(), json!(1), -32602),
        (request(1, "tools/call", json!({"name": "kill_jobs"})).to_string(), json!(1), -32602),
        (request(1, "tools/list", in_revision("2099-01-01")).to_string(), json!(1), -32022),
    ] {
        server.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        server.send(&json!({"jsonrpc": "2.0", "id": 9, "result": {}}));
        server.send_bytes(format!("{line}\n").as_bytes());
        let response = server.receive();
        assert_eq!((&response["id"], &response["error"]["code"]), (&id, &json!(code)), "{line}");
        assert_ne!(response.get("id"), Some(&Value::Null), "{line}");
    }
}

#[test]
fn a_batch_is_answered_in_one_line_where_the_revision_has_batches() {
    let mut server = start();
    let cancel =
        |id| json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
    let ids = |line: Value| line.as_array().unwrap().iter().map(|it| it["id"].clone()).collect::<Value>();
    ask(&mut server, &request(0, "initialize", json!({"protocolVersion": "2025-03-26"})));
    let ping = request(2, "ping", json!({}));
    let responses = ask(&mut server, &json!([shell(1, "echo one"), ping, cancel(99), 7, shell(3, "true")]));
    assert_eq!(responses[2]["result"]["content"][0]["text"], "exit=0\none");
    assert_eq!(ids(responses), json!([2, null, 1, 3]));

    server.send(&json!([shell(4, ": >ready; sleep 600"), shell(5, "true"), shell(6, "true")]));
    eventually("the command starts", || server.dir().join("ready").exists());
    assert_eq!(ids(ask(&mut server, &json!([cancel(6), cancel(4)]))), json!([5]));

    for wrong in [json!([]), json!(vec![&ping; 101])] {
        assert_eq!(ask(&mut server, &wrong)["error"]["code"], -32600);
    }
    ask(&mut server, &request(0, "initialize", json!({"protocolVersion": "2025-06-18"})));
    assert_eq!(ask(&mut server, &json!([ping]))["error"]["code"], -32600);
}

#[test]
fn a_result_holds_32_kib_of_output() {
    let mut server = start();
    for (bytes, is_cut) in [(32 * 1024, false), (32 * 1024 + 1, true)] {
        let response = ask(&mut server, &shell(1, &format!("yes | head -c {bytes}")));
        assert_eq!(response["result"]["content"][0]["text"].as_str().unwrap().contains("omitted"), is_cut);
    }
}

#[test]
fn cancelled_calls_are_killed_or_dropped_and_never_answered() {
    let mut server = start();
    server.send(&shell(1, "setsid sleep 600 & : >ready; sleep 600"));
    server.send(&shell(2, ": >queued"));
    eventually("the command starts", || server.dir().join("ready").exists());
    assert_eq!(
        ask(&mut server, &request(3, "ping", json!({}))),
        json!({"jsonrpc": "2.0", "id": 3, "result": {}})
    );
    for id in [2, 1, 99] {
        server.send(
            &json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}),
        );
    }
    let response = ask(&mut server, &shell(4, "ls"));
    assert_eq!(
        (&response["id"], &response["result"]["content"][0]["text"]),
        (&json!(4), &json!("exit=0\nready"))
    );
    assert_eq!(server.processes().len(), 1, "only its executor is left");
}

#[test]
fn closing_stdin_ends_the_server_and_its_command() {
    let mut server = start();
    server.send(&shell(1, ": >ready; sleep 600"));
    eventually("the command starts", || server.dir().join("ready").exists());
    server.close_stdin();
    assert_eq!(server.next_line(), None);
    assert!(server.exit_status().success());
    assert_eq!(server.processes(), [0; 0]);
}
