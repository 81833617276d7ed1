//! `check` and `shake`. What the library finds is tested with the library; this is about the command.

use crate::assert_has;
use crate::common::{Home, OXALIS};

#[test]
fn check_passes_a_correct_program_and_fails_on_a_childs_finding() {
    let home = Home::new();
    assert_has(&home.ok(&["check", "--", OXALIS, "demo"]), "0 findings");
    let script = r#"echo "$OXALIS_CHECK"; (cd /; echo '{}' >>"$OXALIS_CHECK_FILE")"#;
    let outcome = home.run(&["check", "--skip", "races,leaks", "--json", "found", "sh", "-c", script]);
    assert_eq!(outcome, (1, "-races,-leaks\noxalis: 1 finding in all\n".into()));
    assert_eq!(home.read("found"), "{}\n");
    assert_eq!(home.run(&["check", "sh", "-c", "exit 9"]).0, 9);
}

#[test]
fn shake_stops_at_the_first_failure_and_says_how_to_replay_it() {
    let (code, text) =
        Home::new().run(&["shake", "sh", "-c", "echo run $OXALIS_SHAKE; [ $OXALIS_SHAKE -lt 3 ]"]);
    assert_eq!(code, 1);
    assert_has(&text, "seed 2 passed\nrun 3\noxalis: seed 3 failed");
    assert_has(&text, "OXALIS_SHAKE=3 oxalis run -- sh -c 'echo run $OXALIS_SHAKE;");
}

#[test]
fn shake_stops_a_hanging_run() {
    let (code, text) = Home::new().run(&["shake", "--seed", "7", "--timeout", "0.1", "sleep", "600"]);
    assert_eq!(code, 1);
    assert_has(&text, "seed 7 hung");
}

#[test]
fn a_correct_program_survives_shaking() {
    assert_has(&Home::new().ok(&["shake", "--runs", "2", "--", OXALIS, "demo"]), "seed 2 passed");
}
