//! Sign-in pages, and other pages that have a password field.

use super::wrap_in_site;
use crate::{prose, site};

const FORM: &str = "<form><input name=user><input type=password><button>Log in</button></form>";

#[track_caller]
fn assert_login_wall(pages: &[String], expected: bool) {
    let is_mismatch =
        |page: &&String| site(page.as_str()).parsed().document().login_wall != expected;
    let mismatches: Vec<_> = pages.iter().filter(is_mismatch).collect();
    assert!(mismatches.is_empty(), "expected login_wall={expected}: {mismatches:#?}");
}

#[test]
fn detects_sign_in_pages() {
    let pages = [
        wrap_in_site("Log in", &format!("{FORM}<a href=/reset>Request new password</a>")),
        wrap_in_site("Log in", &format!("<p>Logout was successful.</p>{FORM}")),
        wrap_in_site("Acme", &format!("<a href=/logout hidden>Log out</a>{FORM}")),
        format!("<title>Sign in</title><p>Welcome back.</p><aside>{FORM}</aside>"),
    ];
    assert_login_wall(&pages, true);
}

#[test]
fn ignores_password_forms_of_a_signed_in_user() {
    let forms = [
        "<input type=password name=old><input type=password><button>OK</button>",
        "<input type=password autocomplete=new-password><button>OK</button>",
        "<input type=password><button>Passwort ändern</button>",
        "<input type=email><input type=password><input type=submit value='Save changes'>",
        "<input type=password value=sk-123 readonly>",
        "<input type=password><button>OK</button><a hidden href=/accounts/logout/>Leave</a>",
    ];
    let pages =
        forms.map(|form| wrap_in_site("Login and security", &format!("<form>{form}</form>")));
    assert_login_wall(&pages, false);
}

#[test]
fn ignores_a_login_box_beside_content() {
    let links = "<p><a href=/topic>A topic of the forum</a>".repeat(30);
    let pages = [
        wrap_in_site("Login tips", &format!("{}<aside>{FORM}</aside>", prose(2))),
        wrap_in_site("Login tips", &format!("<article>{}</article>{FORM}", prose(2))),
        wrap_in_site("How to log in", &format!("{}{FORM}", prose(2))),
        wrap_in_site("News", &format!("<p>Closed today.</p><div class=sidebar>{FORM}</div>")),
        wrap_in_site("Forum", &format!("{FORM}{links}")),
    ];
    assert_login_wall(&pages, false);
}
