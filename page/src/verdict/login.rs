//! Login walls: a sign-in form and little else.

use super::phrases::TOPICAL;
use super::regions::{Regions, count_prose_chars};
use super::signs::{fold, is_text_field};
use super::wording::contains_phrase;
use crate::html::Html;
use crate::tree::{Id, ROOT, Tree, contains_any, is_heading, is_tag};

/// Prose beside the form on a page that calls itself a sign-in page: a welcome, and small print.
const MAX_PROSE_WITH_HEADLINE: usize = 1000;
/// The same where only the password field says so.
const MAX_PROSE: usize = 150;
/// Link text outside the boilerplate where only the password field says so. A listing has more.
const MAX_LINK_CHARS: usize = 300;
/// A name, a password, and perhaps a code or a tenant. More fields make a registration.
const MAX_FIELDS: usize = 4;

const SIGN_IN: &[&str] = &[
    "sign in",
    "sign-in",
    "signin",
    "sign on",
    "sign-on",
    "log in",
    "log-in",
    "login",
    "log on",
    "session expired",
    "session has expired",
    "anmeld",
    "einloggen",
    "connexion",
    "se connecter",
    "iniciar sesión",
    "accedi",
    "inloggen",
    "вход",
    "войти",
    "登录",
    "登入",
    "ログイン",
    "로그인",
];
/// In the label or the address of a control that only a signed-in visitor is offered.
#[rustfmt::skip]
const SIGN_OUT: &[&str] = &[
    "sign out", "signout", "sign-out", "sign_out", "log out", "logout", "log-out", "log off",
    "logoff", "abmelden", "ausloggen", "déconnexion", "se déconnecter", "cerrar sesión",
    "uitloggen", "wyloguj", "выйти", "выход", "退出", "登出", "ログアウト", "로그아웃",
];
/// In the button of a form that asks for a password in order to change the account.
#[rustfmt::skip]
const ACCOUNT_ACTIONS: &[&str] = &[
    "change", "update", "save", "delete", "remove", "disable", "enable", "set ", "add ", "create",
    "ändern", "speichern", "löschen", "modifier", "changer", "enregistrer", "supprimer", "cambiar",
    "guardar", "eliminar", "cambia", "salva", "alterar", "wijzig", "opslaan", "zmień", "zapisz",
    "изменить", "сменить", "сохранить", "удалить", "修改", "保存", "変更", "변경", "저장",
];
/// Parts of a class or an id that mark a box beside the content.
const SIDEBAR_LABELS: &[&str] = &["sidebar", "widget"];

/// Whether the page asks for a sign-in instead of showing content.
pub fn is_login_wall(html: &Html) -> bool {
    let (tree, blocks) = (&html.tree, &html.blocks);
    let mut fields: Vec<_> = tree.shown(ROOT).filter(|&id| is_text_field(tree, id)).collect();
    if fields.len() > 3 * MAX_FIELDS {
        return false;
    }
    // A login box in the header or beside the content is not what the page is about.
    fields.retain(|&id| !is_in_side_box(html, id));
    let is_password = |id: &&Id| tree.attribute_is(**id, "type", &["password"]);
    let password = fields.iter().find(is_password).copied();
    if fields.is_empty()
        || fields.len() > MAX_FIELDS
        || fields.iter().filter(is_password).count() > 1
    {
        return false;
    }
    let regions = Regions::new(html);
    let (mut prose_chars, mut article_chars, mut link_chars) = (0, 0, 0);
    for block in blocks.list.iter().filter(|block| !regions.is_boilerplate(block.element)) {
        prose_chars += count_prose_chars(block);
        link_chars += block.link_chars;
        if prose_chars > MAX_PROSE_WITH_HEADLINE {
            return false;
        }
        let mut ancestors = tree.lineage(block.element).map(|id| &tree[id].name);
        if ancestors
            .find(|name| is_tag!(**name, "article" | "form"))
            .is_some_and(|name| is_tag!(*name, "article"))
        {
            article_chars += count_prose_chars(block);
        }
    }
    let buttons = collect_button_labels(tree, password.unwrap_or(fields[0]));
    let has_sign_in_button = buttons.iter().any(|label| contains_phrase(label, SIGN_IN));
    let is_account_form = buttons.iter().any(|label| contains_phrase(label, ACCOUNT_ACTIONS))
        || password.is_some_and(|id| is_new_or_stored_password(tree, id));
    if is_account_form && !has_sign_in_button || article_chars > 2 * MAX_PROSE {
        return false;
    }
    // A sign-in page can have the site's whole menu in its markup, hidden.
    let has_sign_out = match has_sign_in_button {
        true => tree.shown(ROOT).any(|id| is_sign_out_control(tree, id)),
        false => (0..tree.len()).any(|id| is_sign_out_control(tree, id)),
    };
    if has_sign_out {
        return false;
    }
    let heading = blocks.list.iter().find(|block| is_heading(&tree[block.element].name));
    let mut headlines = html.title.as_deref().into_iter().chain(heading.map(|b| blocks.text_of(b)));
    if headlines.any(|line| is_sign_in_headline(&fold(line))) {
        // Single sign-on asks for the name first, and for the password on the next page.
        let names_account = |&id: &usize| {
            let mut values =
                ["type", "name", "autocomplete"].into_iter().filter_map(|a| tree.attribute(id, a));
            values
                .any(|value| contains_any(&fold(value), &["email", "user", "login", "identifier"]))
        };
        return password.is_some()
            || prose_chars < 2 * MAX_PROSE && fields.iter().any(names_account);
    }
    password.is_some() && prose_chars < MAX_PROSE && link_chars < MAX_LINK_CHARS
}

fn is_sign_in_headline(line: &str) -> bool {
    contains_phrase(line, SIGN_IN) && !line.split(' ').any(|word| TOPICAL.contains(&word))
}

/// Whether `field` is in a header, a menu, a footer or a sidebar, beside other content.
fn is_in_side_box(html: &Html, field: Id) -> bool {
    let tree = &html.tree;
    let mut ancestors = tree.lineage(field).take_while(|&id| !is_tag!(tree[id].name, "body"));
    let side_box = ancestors.find(|&id| {
        is_tag!(tree[id].name, "header" | "nav" | "aside" | "footer")
            || tree.labelled(id, SIDEBAR_LABELS)
    });
    side_box.is_some_and(|side_box| {
        let nodes = tree.subtree(side_box);
        // Some sign-in pages put their form in a side panel, with little text beside it.
        let mut outside = html.blocks.list.iter().filter(|it| !nodes.contains(&it.nodes.start));
        let has_sign_in_title =
            html.title.as_deref().is_some_and(|it| is_sign_in_headline(&fold(it)));
        let mut prose_chars = 0;
        !has_sign_in_title && outside.clone().next().is_some()
            || outside.any(|block| {
                prose_chars += count_prose_chars(block);
                prose_chars >= MAX_PROSE
            })
    })
}

/// The labels of the buttons in the form of `field`, in lower case.
fn collect_button_labels(tree: &Tree, field: Id) -> Vec<String> {
    let form = tree.lineage(field).find(|&id| is_tag!(tree[id].name, "form")).unwrap_or(ROOT);
    let labels = tree.shown(form).filter_map(|id| {
        if is_tag!(tree[id].name, "button") {
            Some(tree.line(id))
        } else {
            let is_submit = tree.attribute_is(id, "type", &["submit"]);
            tree.attribute(id, "value").filter(|_| is_submit).map(str::to_owned)
        }
    });
    labels.map(|label| fold(&label)).collect()
}

/// Whether the password field `id` sets a new password, or displays a stored secret.
fn is_new_or_stored_password(tree: &Tree, id: Id) -> bool {
    let mut names = ["name", "id"].into_iter().filter_map(|name| tree.attribute(id, name));
    names.any(|name| contains_any(&fold(name), &["new", "old", "token", "secret", "key"]))
        || tree.attribute_is(id, "autocomplete", &["new-password"])
        || tree.attribute(id, "value").is_some_and(|value| !value.is_empty())
}

fn is_sign_out_control(tree: &Tree, id: Id) -> bool {
    /// A longer text is a sentence that mentions signing out.
    const MAX_LABEL_BYTES: usize = 40;
    let node = &tree[id];
    if node.is_text() {
        return node.text.trim().len() <= MAX_LABEL_BYTES
            && tree.lineage(id).take(3).any(|id| is_tag!(tree[id].name, "a" | "button"))
            && contains_phrase(&fold(&node.text), SIGN_OUT);
    }
    let address = tree.attribute(id, "href").or_else(|| tree.attribute(id, "action"));
    let path = address.and_then(|address| address.split('?').next());
    is_tag!(node.name, "a" | "form") && path.is_some_and(|path| contains_any(&fold(path), SIGN_OUT))
}
