# shellcheck shell=bash
# Installs what is missing, for the other scripts to source. It prints only to stderr.

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
target=$(realpath -m "${CARGO_TARGET_DIR:-$checkout/target}")
# Cargo would resolve a relative path against another folder.
[ -z "${CARGO_TARGET_DIR:-}" ] || export CARGO_TARGET_DIR=$target

say() { printf '%s\n' "$*" >&2; }
has() { command -v "$1" >/dev/null; }
is_debian() { grep -qx ID=debian /etc/os-release 2>/dev/null; }

as_root() {
    if [ "$EUID" = 0 ]; then
        "$@"
    elif has sudo; then
        sudo "$@"
    else
        say "Run this as root, then try again: $*"
        return 1
    fi
}

# install_debian PACKAGE...: elsewhere than on Debian, it only names them.
install_debian() {
    local package missing=()
    if ! is_debian; then
        say "This is not Debian. Install what your system has for: $*"
        return
    fi
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing ${missing[*]}"
    # One unreachable source fails the update, and need not stop the installation.
    as_root apt-get update -qq >&2 || true
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" </dev/null >&2
}

# listed NAME: prints the packages in scripts/needs/debian-NAME.txt.
listed() { grep -v -e '^#' -e '^$' "$checkout/scripts/needs/debian-$1.txt"; }

install_listed() {
    local packages
    mapfile -t packages < <(listed "$1")
    install_debian "${packages[@]}"
}

# install_python VENV FILE: does nothing while the requirements in FILE are unchanged.
install_python() {
    local installed
    installed=$1/$(basename "$2")
    ! cmp -s "$2" "$installed" || return 0
    say "Installing the Python packages in $2"
    [ -x "$1/bin/pip" ] || python3 -m venv "$1"
    "$1/bin/pip" install --quiet --requirement "$2" >&2
    cp "$2" "$installed"
}

has_rust() {
    local version
    version=$(rustc --version 2>/dev/null | cut -d ' ' -f 2) && has cargo &&
        printf '%s\n' "$1" "$version" | sort --check=quiet --version-sort
}

# Debian's Rust is too old. A toolchain that rustup adds here does not become the user's default.
install_rust() {
    local wanted
    wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$checkout/Cargo.toml")
    ! has_rust "$wanted" || return 0
    PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
    ! has_rust "$wanted" || return 0
    if ! has rustup; then
        if ! is_debian; then
            say "Install Rust $wanted or later: https://rustup.rs"
            return 1
        fi
        install_debian curl
        say "Installing rustup"
        curl --proto '=https' --silent --show-error --fail https://sh.rustup.rs |
            sh -s -- -y --no-modify-path --default-toolchain none >&2
    fi
    export RUSTUP_TOOLCHAIN=$wanted
    rustup run "$wanted" true 2>/dev/null ||
        rustup toolchain install "$wanted" --profile minimal --component clippy,rustfmt >&2
}

install_toolchain() {
    if is_debian || ! { has c++ && has cmake && has git; }; then
        install_listed build
    fi
    install_rust
}

# Quiet but for the first time, since scripts/abg does this before every command.
build_release() {
    local quiet=(--quiet)
    if [ ! -x "$target/release/abg" ]; then
        say "Building abg. This first time takes several minutes."
        quiet=()
    fi
    cargo build "${quiet[@]}" --release --locked --workspace --manifest-path "$checkout/Cargo.toml" >&2
}

has_browser() {
    has chromium || has chromium-browser || has chrome || has google-chrome || has google-chrome-stable
}

# Prints a command for Compose 2 or later. Debian 12 has only version 1.
find_compose() {
    local command
    for command in "docker compose" docker-compose "$target/compose/bin/docker-compose"; do
        if $command version --short 2>/dev/null | grep -qv '^1\.'; then
            echo "$command"
            return
        fi
    done
    has micromamba || return
    say "Installing Compose from conda-forge"
    micromamba create --quiet --yes --prefix "$target/compose" --channel conda-forge docker-compose >&2 &&
        echo "$target/compose/bin/docker-compose"
}

# Prints the directory of the newest Podman and runc. Debian 12's are years older than users have.
find_podman() {
    if [ ! -x "$target/podman/bin/podman" ]; then
        has micromamba || return
        say "Installing Podman and runc from conda-forge"
        micromamba create --quiet --yes --prefix "$target/podman" --channel conda-forge \
            'podman>=5.8' 'runc>=1.4' >&2 || return
    fi
    echo "$target/podman"
}
