//! Screenshots of a page that shows a credential. The credential is drawn in red and other text in
//! blue, so pixel counts tell what an image shows.

use super::*;

const STYLE: &str = "<!doctype html><style>body { font: bold 20px sans-serif; color: #00f }\
    .key, .key::after, .key::placeholder { color: #f00 } input, select, textarea { font: inherit }\
    iframe { width: 420px; height: 70px; border: 9px solid #888; padding: 7px }\
    .generated::after { content: attr(data-key) } @keyframes slide { to { translate: 700px } }</style>";

/// Counts the DOM mutations after loading, and shows the count in a timer after a click on the button.
const MUTATION_LOG: &str = "<p id=log></p><script>let mutations = 0;\
    const count = records => mutations += records.filter(it => it.target.id != 'blinking').length;\
    addEventListener('DOMContentLoaded', () => new MutationObserver(count)\
      .observe(document, {subtree: true, childList: true, attributes: true, characterData: true}));\
    document.querySelector('button').onclick = () => setTimeout(() => log.textContent = `Mutations: ${mutations}.`)</script>";

/// Shows `SID` in every kind of text. It is in the markup, so that it also shows without a login.
fn serve_page(lab: &Lab) -> String {
    let key = format!("<span class=key>{SID}</span>");
    lab.serve("/frame", Html(format!("{STYLE}<p>In {key}<script>scrollTo(0, 15)</script>")));
    let (local_frame, remote_frame) = (lab.url("/frame"), lab.url_on("other.test", "/frame"));
    let ((head, tail), hex) = (SID.split_at(9), hex::encode(SID));
    let page = format!(
        "{STYLE}<div style='min-height: 100vh'><button style='font: inherit; color: inherit'>Copy {key}</button>\
         <span class=key><b>{head}</b><i>{tail}</i></span> <span class='key generated' data-key='{SID}'></span><br>\
         <input class=key aria-label=Field id=field> <input class=key placeholder='{SID}'>\
         <textarea class=key>{SID}</textarea> <select class=key><option>{SID}</select>\
         <p class=key style='width: 200px; word-break: break-all'>{hex}</p><span id=host></span>\
         <svg width=400 height=30><text id=original y=22 fill=#f00>{SID}</text></svg>\
         <svg width=400 height=30><use href=#original /></svg> <b style='text-shadow: 0 30px #f00'>{key}</b>\
         <p style='animation: slide 1s linear infinite'>{key}</p><p id=blinking></p>\
         <iframe src='{local_frame}'></iframe> <iframe src='{remote_frame}' style='rotate: 175deg'></iframe></div>\
         <p style='text-align: right'>Below {key}</p><div style='height: 500px'></div><p>Last {key}</p>\
         <p style='position: fixed; bottom: 0; right: 0'>{key}</p>\
         <script>field.value = '{SID}'; host.attachShadow({{mode: 'closed'}}).innerHTML = '<b style=color:#f00>{SID}</b>';\
         blinking.style.height = '30px';\
         setInterval(() => blinking.innerHTML = blinking.innerHTML ? '' : '{key}', 20);</script>{MUTATION_LOG}"
    );
    lab.serve("/keys", Html(page))
}

/// Returns the red and blue pixel counts of each JPEG, as decoded by a browser without a login.
fn count_pixels(lab: &Lab, service: &Service, images: &[Value]) -> Vec<[u64; 2]> {
    let page = lab::page(&format!(
        "<p id=counts></p><script>Promise.all({}.map(async data => {{\
           const image = new Image(); image.src = 'data:image/jpeg;base64,' + data; await image.decode();\
           const context = new OffscreenCanvas(image.width, image.height).getContext('2d');\
           context.drawImage(image, 0, 0);\
           const pixels = context.getImageData(0, 0, image.width, image.height).data, totals = [0, 0];\
           for (let i = 0; i < pixels.length; i += 4) {{\
             totals[0] += pixels[i] - pixels[i + 2] > 90; totals[1] += pixels[i + 2] - pixels[i] > 90 }}\
           return totals }})).then(it => counts.textContent = JSON.stringify(it))</script>",
        json!(images)
    ));
    let url = lab.serve("/count", page);
    let fetched = service.fetch(json!({"url": url, "mode": "dynamic", "selector": "#counts"}));
    serde_json::from_str(fetched.content()).unwrap()
}

/// Returns the screenshots of `browse_url`, an element, the scrolled viewport and the full page.
fn take_screenshots(service: &Service, url: &str, mode: &str, profile: &str) -> [Value; 4] {
    let arguments = json!({"url": url, "mode": mode, "profile": profile, "screenshot": true});
    let opened = service.tool("browse_url", arguments);
    assert_eq!(opened["ok"], true, "{}", opened.text);
    let call_tool = |name, mut arguments: Value| {
        arguments["session_id"] = opened["session_id"].clone();
        let result = service.tool(name, arguments);
        assert_eq!(result["ok"], true, "{name}: {}", result.text);
        result
    };
    let (_, button) = opened["tree"].as_str().unwrap().split_once("[ref=").unwrap();
    let ref_id = button.split(']').next().unwrap();
    let element = call_tool("browse_screenshot", json!({"ref_id": ref_id}));
    call_tool("browse_scroll", json!({}));
    let viewport = call_tool("browse_screenshot", json!({}));
    let full_page = call_tool("browse_screenshot", json!({"full_page": true}));

    // The page is unchanged, and its timers run again.
    call_tool("browse_action", json!({"action": "click", "ref_id": ref_id}));
    let log = call_tool("browse_extract", json!({"selector": "#log"}));
    assert!(log.text.contains("Mutations: 0."), "{}", log.text);
    call_tool("browse_action", json!({"action": "close"}));
    [&opened, &element, &viewport, &full_page].map(|result| result["image"]["data"].clone())
}

#[test]
fn screenshots_cover_credentials_and_nothing_else() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    save(&service, member_login());
    let url = serve_page(&lab);
    let images = [("dynamic", "none"), ("dynamic", "member"), ("stealth", "member")]
        .map(|(mode, profile)| take_screenshots(&service, &url, mode, profile));
    let counts = count_pixels(&lab, &service, images.as_flattened());
    let (unmasked, masked) = counts.split_at(4);
    for (&[red, blue], &[unmasked_red, unmasked_blue]) in masked.iter().zip(unmasked.iter().cycle())
    {
        assert!(unmasked_red > 500 && unmasked_blue > 100, "{counts:?}");
        assert!(red == 0 && blue * 10 >= unmasked_blue * 7, "{counts:?}");
    }
}

#[test]
fn screenshots_cover_credentials_on_a_wide_right_to_left_page() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    save(&service, member_login());
    let page = format!(
        "{STYLE}<html dir=rtl><div style='width: 2000px'>\
         <button style='font: inherit; color: inherit'>Copy <span class=key>{SID}</span></button></div>\
         {MUTATION_LOG}"
    );
    let images = take_screenshots(&service, &lab.serve("/wide", Html(page)), "dynamic", "member");
    let counts = count_pixels(&lab, &service, &images);
    assert!(counts.iter().all(|&[red, blue]| red == 0 && blue > 100), "{counts:?}");
}
