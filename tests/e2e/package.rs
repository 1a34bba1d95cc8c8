//! The Debian package, and the notices in the images. `scripts/prove-install` installs it for real.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use abg_tests::engine::{base_image, docker, image, image_tag, succeed};
use abg_tests::lab::dynamic;
use abg_tests::{Fetched, Lab, Run, Runtime, binary, checkout};

const NOTICES: &str = "usr/share/doc/abg/notices";

fn fetch(command: &mut Command) -> Fetched {
    let run = Run::from(command.output().unwrap());
    Fetched(run.stdout.parse().unwrap_or_else(|_| panic!("{run:?}")))
}

/// Runs the maintainer scripts in `root/DEBIAN` on the package that is extracted in `root`.
fn assert_apparmor_profile_is_active_only_where_it_parses(root: &Path) {
    let run = |program: &Path, argument: &str| {
        let mut command = Command::new(program);
        command.arg(argument).env("DPKG_ROOT", root).env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
        succeed(&mut command)
    };
    let is_apparmor_3 = run("apparmor_parser".as_ref(), "--version").contains("version 3.");
    let active_profile = root.join("etc/apparmor.d/abg");
    run(&root.join("DEBIAN/postinst"), "configure");
    assert_eq!(active_profile.exists(), !is_apparmor_3);

    // Without its two lines for AppArmor 4, every version must accept it.
    let template = root.join("usr/share/abg/apparmor/abg");
    let profile = fs::read_to_string(&template).unwrap();
    assert!(profile.contains(" /usr/lib/abg/abg-init ") && profile.contains("userns,"));
    fs::write(template, profile.replace("abi/4.0", "abi/3.0").replace("userns,", "")).unwrap();
    run(&root.join("DEBIAN/postinst"), "triggered");
    assert!(active_profile.exists());
    run(&root.join("DEBIAN/postrm"), "remove");
    assert!(!active_profile.exists());
}

#[test]
fn the_package_works_away_from_the_checkout() {
    if !fs::exists("/etc/debian_version").unwrap() {
        return println!("SKIPPED: only Debian and its kin can build the package");
    }
    let root = tempfile::tempdir().unwrap();
    // Providers run as another user.
    fs::set_permissions(&root, Permissions::from_mode(0o755)).unwrap();
    let mut build = Command::new(checkout().join("packaging/deb"));
    build.arg("--from").arg(binary("abg").parent().unwrap()).arg("--into").arg(root.path());
    let package = succeed(build.env("DPKG_DEB_COMPRESSOR_TYPE", "none"));
    let dpkg = |action: &str| {
        let mut command = Command::new("dpkg-deb");
        command.args([action, &package]);
        command
    };
    let control = succeed(&mut dpkg("--field"));
    for needed in ["libc6 (>=", "libgcc-s1", "Recommends: chromium,"] {
        assert!(control.contains(needed), "{needed} is not in {control}");
    }
    succeed(dpkg("--extract").arg(root.path()));
    succeed(dpkg("--control").arg(root.path().join("DEBIAN")));
    assert_apparmor_profile_is_active_only_where_it_parses(root.path());
    let installed = |path: &str| root.path().join(path);
    for program in ["abg-init", "abg-provider-http"] {
        let file = installed("usr/lib/abg").join(program);
        let needs = succeed(Command::new("readelf").arg("--dynamic").arg(file));
        assert!(!needs.contains("(NEEDED)"), "{program}: {needs}");
    }
    let notices = fs::read_to_string(installed(NOTICES)).unwrap();
    for credit in ["\nwreq ", "BoringSSL", "Mozilla Public License", "WCXB"] {
        assert!(notices.contains(credit), "{credit}");
    }

    let lab = Lab::start();
    let abg = lab.abg();
    let reading = |path| {
        let mut command = abg.program(installed("usr/bin/abg"));
        command.arg(lab.https_url(path));
        command
    };
    fetch(&mut reading(dynamic::APP.path)).assert_delivered("browser", dynamic::APP.text);

    if Runtime::Docker.is_tested() {
        let tag = format!("{}-package", image_tag());
        let mut images = abg.program(installed("usr/bin/abg-images"));
        images.env("ABG_BASE_IMAGE", base_image()).env("ABG_IMAGE_TAG", &tag);
        succeed(images.arg("provider-http"));
        let mut command = reading("/hello.html");
        let result = fetch(command.args(["--runtime", "docker", "--image-tag", &tag]));
        docker(&["rmi", "--force", &format!("abg-provider-http:{tag}")]);
        result.assert_delivered("http", "Hello from the lab");
    }

    fs::remove_file(installed("usr/lib/abg/abg-provider-http")).unwrap();
    let result = fetch(&mut reading("/hello.html"));
    result.assert_failed("environment_error", "provider_missing");
    assert!(result["detail"].as_str().unwrap().contains("with abg-provider-http for"), "{result}");
}

#[test]
fn every_image_has_its_licence_notices() {
    if !Runtime::Docker.is_tested() {
        return;
    }
    let ours = (NOTICES, "BoringSSL");
    let chromium = ("usr/share/doc/chromium-common/copyright", "The Chromium Authors");
    for (name, notices) in [
        ("provider-http", &[ours][..]),
        ("gateway", &[ours]),
        ("provider-browser", &[ours, chromium]),
        ("provider-stealth", &[ours, chromium]),
        ("one-shot", &[ours, chromium]),
    ] {
        let container = docker(&["create", &image(name)]);
        let copy = |(path, _): &(&str, &str)| {
            let file = format!("{container}:/{path}");
            Command::new("docker").args(["cp", "--follow-link", &file, "-"]).output().unwrap()
        };
        let copies: Vec<_> = notices.iter().map(copy).collect();
        docker(&["rm", &container]);
        for ((path, credit), copy) in notices.iter().zip(copies) {
            assert!(String::from_utf8_lossy(&copy.stdout).contains(credit), "{name}: {path}");
        }
    }
}
