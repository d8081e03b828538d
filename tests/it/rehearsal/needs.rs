//! When a rehearsal says that it needs the outside, and when it does not.

use std::net::TcpListener;

use serde_json::json;

use super::stage::{Rehearse, Stage, VIEWS};

const SETUP: &str = "echo one >a; mkdir d; echo f >d/f; echo h >h; ln h h2; mkfifo p; ln -s $OUT/f out
    echo out >$OUT/f; echo 'X = 1' >$OUT/module.py; printf 'made:\n\tcp a made\n' >Makefile";

#[test]
fn a_need_is_seen_though_the_command_swallows_the_refusal() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    for view in VIEWS {
        let mut stage = Stage::new(view, SETUP);
        let job =
            stage.output_of("flock a sleep 600 >/dev/null 2>&1 & while flock -n a true; do :; done; echo $!");
        for command in [
            "echo x >>$OUT/f",
            "echo x >out",
            "mkdir -p $OUT/x/y",
            "rm $OUT/f",
            "mv a $OUT",
            "mv $OUT/f .",
            "touch -c $OUT/f",
            "python3 -c \"import os; os.fchmod(os.open('out', 0), 0o600)\"",
        ] {
            let rehearsed = stage.rehearse(&format!("({command}) 2>/dev/null || true"));
            assert_eq!(rehearsed.need(), if view == "copy" { "file" } else { "" }, "{rehearsed:?}");
        }
        for (command, need) in [
            ("echo x >p", "file"),
            ("cat p", "file"),
            ("flock -n a true", "file"),
            (&format!("echo x >/dev/tcp/127.0.0.1/{port}"), "network"),
            (&format!("echo x >/dev/udp/127.0.0.1/{port}"), "network"),
            ("python3 -m http.server --bind 127.0.0.1 0", "network"),
            (&format!("kill {job}"), "process"),
            (&format!("renice -n 5 {job}"), "process"),
            (&format!("ls /proc/{}/cwd/", job.trim()), "process"),
            ("kill $PPID", "process"),
            ("echo x >>h", "other"),
            ("chmod 600 h", "other"),
            ("mv h g; echo x >>g", "other"),
            ("chattr +d a", "other"),
            ("rm -r ../work", "other"),
            ("fallocate -l 1G big", "space"),
            ("head -c 2G /dev/zero >big; sleep 1; rm big", "space"),
        ] {
            let rehearsed = stage.rehearse(&format!("({command}) 2>/dev/null; echo went on"));
            assert_eq!(rehearsed.need(), need, "{view}: {rehearsed:?}");
            assert!(!rehearsed.result["reply"].to_string().contains("went on"), "{view}: {rehearsed:?}");
        }
        assert_eq!(stage.rehearse("sleep 600 &").need(), "job");
        assert_eq!(stage.rehearse("setsid sleep 600 >/dev/null 2>&1 &").need(), "job");
        let slow = json!({"name": "run_shell", "arguments": {"command": "sleep 600", "timeout": 0.2}});
        assert_eq!(stage.rehearse_with(slow).need(), "time");

        let path = stage.out.path().join("f");
        let write = json!({"name": "write_file", "arguments": {"path": "out", "content": ""}});
        let written = stage.rehearse_with(write);
        match view {
            "copy" => assert_eq!(written.result["outside"], json!({"need": "file", "path": path})),
            _ => assert_eq!(written.changes(), format!("~{}", path.display())),
        }
        assert_eq!(stage.output_of("cat $OUT/f h; ls $OUT"), "out\nh\nf\nmodule.py\n");
    }
}

#[test]
fn chores_and_calls_that_would_fail_anyway_give_what_the_real_run_gives() {
    let git =
        "git init -q; git add a d; git -c user.name=n -c user.email=e commit -qm first; git log --format=%s";
    for command in [
        git,
        "tar czf x.tgz a d; mkdir x; tar -C x -xzf x.tgz; cp -a d e; cat x/d/f e/f; stat -c '%a %U' e/f",
        "touch -d @1000000000 a; stat -c %Y a; make; sed -i s/h/i/ h; cat h h2",
        "python3 -c 'import tempfile, os; tempfile.TemporaryFile(); os.utime(\"a\", (1, 2))'; stat -c %Y a",
        "PYTHONPATH=$OUT python3 -c 'import module; print(module.X)'",
        "echo a >/dev/null; echo b >/dev/stderr; echo c | tee >(cat >/dev/null); echo d >/dev/tty; id -un",
        "echo x >$OUT/no/f; rm -f $OUT/no; mkdir -p $OUT; mkdir $OUT; chmod 600 $OUT/no; echo x >$OUT; true",
        "test -w $OUT/f && echo writable; df --output=size . $OUT",
        "timeout 0.1 sleep 600; echo $?; yes | head -1; sleep 600 & kill $!; wait; nice true",
        "sort <<END\nb\na\nEND\nflock a cat a; pwd",
    ] {
        for view in VIEWS {
            let mut stage = Stage::new(view, SETUP);
            let rehearsed = stage.rehearse(command);
            assert_eq!(rehearsed.output(), stage.output_of(command), "{view}: {command}");
        }
    }
}

#[test]
fn a_rename_succeeds_or_fails_as_it_would_for_real() {
    let script = "python3 -c 'import os, sys; os.rename(*sys.argv[1:])'";
    let setup = format!(
        "{SETUP}; mkdir empty full d/sub $OUT/full; : >full/x; : >$OUT/full/x; ln -s f d/l; chmod 750 d"
    );
    for (names, views) in [
        (
            &["d e", "d/ e/", "d empty", "d full", "d a", "d d/sub/in", "d d", "d no/e", "d/. e"][..],
            &VIEWS[..],
        ),
        (&["d $OUT/e", "a $OUT/f", "a $OUT/new/", "a $OUT/full", "d $OUT/full", "out $OUT/l"], &["overlay"]),
    ] {
        for (names, view) in names.iter().flat_map(|names| views.iter().map(move |view| (names, view))) {
            let command =
                format!("{script} {names} 2>&1 | tail -1; find . $OUT -printf '%p %y %m %l\\n' | sort");
            let command = if *view == "copy" { command.replace("$OUT", "") } else { command };
            let mut stage = Stage::new(view, &setup);
            assert_eq!(stage.rehearse(&command).output(), stage.output_of(&command), "{view}: {names}");
        }
    }
    let mut stage = Stage::new("overlay", SETUP);
    assert_eq!(stage.rehearse("cd d; mv ../d ../e; : >new").need(), "other");
}

#[test]
fn a_copy_is_untrue_where_the_real_directory_shows_through() {
    let setup = "echo one >a; echo two >b; ln -s $PWD/a absolute; echo beside >../beside";
    let (mut copy, mut overlay) = (Stage::new("copy", setup), Stage::new("overlay", setup));
    for (command, need) in [
        ("cat DIR/a; ls DIR; echo x >a; cat DIR/b", ""),
        ("echo x >DIR/a", "file"),
        ("echo x >absolute", "file"),
        ("cd DIR; rm a", "file"),
        ("echo x >a; cat absolute", "file"),
        ("rm a; test -e DIR/a; true", "file"),
        (": >new; ls DIR", "file"),
        ("cat ../beside", "file"),
        ("ls ..", "file"),
        ("pwd >here", "other"),
        ("ln -s $PWD/b link", "other"),
    ] {
        for (stage, need) in [(&mut copy, need), (&mut overlay, "")] {
            let command = command.replace("DIR", stage.dir().to_str().unwrap());
            let rehearsed = stage.rehearse(&command);
            assert_eq!(rehearsed.need(), need, "{rehearsed:?}");
        }
    }
}

#[test]
#[ignore = "needs ss: run scripts/test.sh"]
fn real_processes_and_ports_can_be_seen() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, pid) = (listener.local_addr().unwrap().port(), std::process::id());
    let look =
        format!("ss -Hltnp sport = :{port}; ps -o user=,args= {pid}; kill -0 {pid} && ip -o link show lo");
    for view in VIEWS {
        let mut stage = Stage::new(view, "true");
        let real = stage.output_of(&look);
        assert!(real.contains(&format!("pid={pid},")), "{real}");
        assert_eq!(stage.rehearse(&look).output(), real, "{view}");
    }
}
