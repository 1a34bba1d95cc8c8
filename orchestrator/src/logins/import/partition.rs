//! Reads a cookie's partition key from a JSON export.

use abg_protocol::{PartitionKey, is_web};
use serde_json::Value;
use url::Url;

use super::json::flag;
use super::warnings::Warning;

/// Returns the partition key of `cookie`, whose domain is `domain`, or `None` if it is unpartitioned.
///
/// Playwright writes the top-level site as a string. CDP and extensions write an object with
/// `topLevelSite`, and Puppeteer one with `sourceOrigin`. Firefox's first-party isolation has a
/// field of its own.
pub fn parse_partition_key(cookie: &Value, domain: &str) -> Result<Option<PartitionKey>, Warning> {
    if flag(&cookie["partitionKeyOpaque"]) == Some(true) {
        return Err(Warning::InvalidPartition);
    }
    let find_text = |values: &[&Value]| {
        values.iter().find_map(|it| it.as_str().filter(|it| !it.is_empty()).map(str::to_owned))
    };
    let is_cross_site =
        |site_host: &str| get_site_host(domain.trim().trim_prefix('.')) != site_host;
    let key = &cookie["partitionKey"];
    let isolation_site = find_text(&[&cookie["firstPartyDomain"], &cookie["First Party Domain"]])
        .filter(|host| is_cross_site(&get_site_host(host)))
        .map(|host| format!("https://{host}"));
    let site = find_text(&[key, &key["topLevelSite"], &key["sourceOrigin"]]).or(isolation_site);
    let Some(site) = site else { return Ok(None) };

    let url = Url::parse(&site).ok().filter(is_web).ok_or(Warning::InvalidPartition)?;
    let site_host = get_site_host(url.host_str().unwrap_or_default());
    let ancestor_flag =
        flag(&key["hasCrossSiteAncestor"]).or_else(|| flag(&cookie["_crHasCrossSiteAncestor"]));
    Ok(Some(PartitionKey {
        has_cross_site_ancestor: ancestor_flag == Some(true) || is_cross_site(&site_host),
        top_level_site: format!("{}://{site_host}", url.scheme()),
    }))
}

/// Returns the registrable domain of `host`, or `host` itself if it has none.
fn get_site_host(host: &str) -> String {
    match url::Host::parse(host) {
        Ok(url::Host::Domain(name)) => psl::domain_str(&name).unwrap_or(&name).to_owned(),
        Ok(address) => address.to_string(),
        Err(_) => host.to_owned(),
    }
}
