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

# Prints the folder of the programs of a Python environment that has what tools/requirements.txt lists.
python_tools() {
    local environment=$cache/python
    # Several checks may ask at once.
    (
        flock 9
        python3 -m venv "$environment"
        "$environment/bin/pip" install --quiet --disable-pip-version-check --no-compile -r tools/requirements.txt
    ) 9>"$environment.lock" >&2 || return
    echo "$environment/bin"
}

oldest_version() { sed -n 's/^rust-version = "\(.*\)"/\1.0/p' Cargo.toml; }

# Takes a name and some targets. Prints the folder of the oldest Rust that the crate supports, with those targets, after
# installing it from conda-forge under that name.
conda_rust() {
    local version toolchain target packages=() is_whole=true
    version=$(oldest_version)
    toolchain=$cache/rust-$version-$1
    for target in "${@:2}"; do
        packages+=("rust-std-$target=$version")
        [[ -d $toolchain/lib/rustlib/$target ]] || is_whole=false
    done
    $is_whole || micromamba create -q -y -p "$toolchain" -c conda-forge "rust=$version" "${packages[@]}" >&2 || return
    echo "$toolchain"
}

# Prints the folder of the oldest Rust that the crate supports, after installing it. From conda-forge it also builds
# for AArch64.
oldest_rust() {
    if command -v micromamba >/dev/null; then
        conda_rust aarch64 aarch64-unknown-linux-gnu
        return
    fi
    rustup toolchain install "$(oldest_version)" --profile minimal >&2
    rustc "+$(oldest_version)" --print sysroot
}
