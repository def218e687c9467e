# shellcheck shell=bash
# Sourced by the scripts that install what they need.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/dynadat
mkdir -p "$cache"

# Installs those of the named Debian packages that are missing.
need_packages() {
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt-get here, so this assumes that you installed your system's ${missing[*]}." >&2
        return 0
    fi
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Prints the folder of the oldest Rust that the crate supports, after installing it. From conda-forge it also builds
# for AArch64.
oldest_rust() {
    local version toolchain target=aarch64-unknown-linux-gnu
    version=$(sed -n 's/^rust-version = "\(.*\)"/\1.0/p' Cargo.toml)
    if ! command -v micromamba >/dev/null; then
        rustup toolchain install "$version" --profile minimal >&2
        rustc "+$version" --print sysroot
        return
    fi
    toolchain=$cache/rust-$version-aarch64
    if [[ ! -d $toolchain/lib/rustlib/$target ]]; then
        micromamba create -q -y -p "$toolchain" -c conda-forge "rust=$version" "rust-std-$target=$version" >&2 || return
    fi
    echo "$toolchain"
}
