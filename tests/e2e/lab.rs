//! The lab is what the other tests take it for.

use std::io::{self, Read};
use std::net::SocketAddr;

use abg_tests::Lab;
use abg_tests::lab::{HOST, page, tls};

fn get(lab: &Lab, url: &str) -> reqwest::Result<Vec<u8>> {
    let root = reqwest::Certificate::from_pem(&std::fs::read(lab.ca_file()).unwrap())?;
    let host = url::Url::parse(url).unwrap().host_str().unwrap().to_owned();
    let client = abg_tests::create_client_builder()
        .tls_certs_only([root])
        .resolve(&host, SocketAddr::from(([127, 0, 0, 1], 0)))
        .build()?;
    lab.block_on(async { Ok(client.get(url).send().await?.bytes().await?.into()) })
}

#[test]
fn requests_and_denied_connections_are_recorded() {
    let lab = Lab::start();
    lab.serve("/own", page("Mine."));
    assert_eq!(get(&lab, &lab.https_url("/own?a=1")).unwrap(), page("Mine.").0.as_bytes());
    let seen = &lab.requests_to("/own")[0];
    assert_eq!((seen.host.as_str(), seen.query.as_str(), seen.tls), (HOST, "a=1", true));

    assert_eq!(lab.denied_connections(), 0);
    get(&lab, &lab.denied_url("/hello.html")).unwrap();
    assert_eq!(lab.denied_connections(), 1);
}

#[test]
fn each_bad_certificate_has_its_own_fault() {
    let lab = Lab::start();
    for (host, fault) in [
        (tls::EXPIRED, "Expired"),
        (tls::SELF_SIGNED, "UnknownIssuer"),
        (tls::WRONG_NAME, "NotValidForName"),
    ] {
        let error = format!("{:?}", get(&lab, &lab.https_url_on(host, "/")).unwrap_err());
        assert!(error.contains(fault), "{host}: {error}");
    }
}

#[test]
fn the_article_is_100_kb() {
    let lab = Lab::start();
    assert_eq!(get(&lab, &lab.url("/article")).unwrap().len() / 5000, 20);
}

#[test]
fn the_bombs_are_small_and_inflate() {
    const SAMPLE: u64 = 4 << 20;
    let lab = Lab::start();
    let [gzip, br] = ["gzip", "br"]
        .map(|coding| get(&lab, &lab.url(&format!("/hostile/bomb/{coding}"))).unwrap());
    assert!(gzip.len() < 2_200_000 && br.len() < 2_200_000);
    let inflated = |body: &mut dyn Read| io::copy(&mut body.take(SAMPLE), &mut io::sink()).unwrap();
    assert_eq!(inflated(&mut flate2::read::GzDecoder::new(&gzip[..])), SAMPLE);
    assert_eq!(inflated(&mut brotli::Decompressor::new(&br[..], 4096)), SAMPLE);
}
