//! Commands while the managers change. The standby is a stand-in, and the leader is real.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use serde_json::{Value, json};

use crate::live::Live;

/// Names each of these leaders once, and then the last for ever.
fn standby(leaders: Vec<Value>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for (turn, mut stream) in listener.incoming().flatten().enumerate() {
            let head =
                Vec::from_iter(BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()));
            let status = if head.concat().starts_with("GET /v1/status") { 200 } else { 503 };
            let body = json!({"error": "a standby", "leader": leaders[turn.min(leaders.len() - 1)]}).to_string();
            let _ = write!(stream, "HTTP/1.1 {status} \r\nContent-Length: {}\r\n\r\n{body}", body.len());
        }
    });
    address
}

#[test]
fn a_command_outlasts_an_election() {
    let (live, mut dead) = (Live::with_hosts(0), Live::with_hosts(0));
    dead.manager.kill();
    // These are more rounds than a command spends on managers that aren't there.
    let leaders = [vec![json!(dead.address); 7], vec![Value::Null; 7], vec![json!(live.address)]].concat();
    let standby = standby(leaders);
    live.folder.run(&format!("pause --server {standby}")).exits(0);
    live.folder.run(&format!("status --server {standby}")).exits(0).says("paused");
}

#[test]
fn a_frozen_manager_is_given_up_for_another() {
    let (live, frozen) = (Live::with_hosts(0), TcpListener::bind("127.0.0.1:0").unwrap());
    let standby = standby(vec![json!(frozen.local_addr().unwrap()), json!(live.address)]);
    let mut pause = crate::live::Process::new(live.folder.spawn(&format!("pause --server {standby}")));
    live.folder.run(&format!("status --server {},{}", frozen.local_addr().unwrap(), live.address)).exits(0);
    assert_eq!(pause.exit_status(), Some(0));
}
