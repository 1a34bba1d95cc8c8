//! `.gitattributes` makes a checkout with `core.autocrlf=true` identical to any other.

use std::fs;
use std::path::Path;
use std::process::Command;

use abg_tests::checkout;
use abg_tests::engine::succeed;

#[test]
fn autocrlf_checkout_changes_no_byte() {
    let temporary_directory = tempfile::tempdir().unwrap();
    let copy = temporary_directory.path().join("copy");
    // A repository of its own, so that the test also runs in an unpacked source archive.
    let run_git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.env("GIT_DIR", temporary_directory.path().join("git")).env("GIT_WORK_TREE", checkout());
        succeed(git.current_dir(checkout()).args(["-c", "core.autocrlf=true"]).args(arguments))
    };
    run_git(&["init", "--quiet"]);
    run_git(&["add", "--all"]);
    run_git(&["checkout-index", "--all", &format!("--prefix={}/", copy.display())]);

    let paths = run_git(&["ls-files", "-z"]);
    for path in paths.split_terminator('\0') {
        let read = |root: &Path| fs::read(root.join(path)).ok();
        assert!(read(&copy) == read(checkout()), "the checkout changed {path}");
    }
    let contains_cr = |path| fs::read(copy.join(path)).unwrap().contains(&b'\r');
    assert!(!contains_cr("images/gateway-entrypoint") && !contains_cr("images/install-packages"));
    assert!(contains_cr("tests/fuzz/seeds/batch_input/titled"));
}
