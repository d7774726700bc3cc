#!/usr/bin/env bash
# Makes a hipcc that compiles for gfx942 and gfx950, though it cannot link a program. For Debian 12 or 13, as root.
#
#     deploy/install-hipcc.sh DIR && export ROCM_HOME=DIR
#
# clang comes from this system's own release. ROCm 7's headers and device libraries hold no host code, so they are
# taken from Debian's development suites and only unpacked into DIR: the system's package sources stay as they are.
set -euo pipefail
llvm=22
rocm=7
packages=(libamdhip64-dev "rocm-device-libs-$llvm" libhipcub-dev librocprim-dev)
home=$(realpath --canonicalize-missing "${1:?give the folder to install into}")

if [[ -x $home/bin/hipcc ]]; then
  echo "$home/bin/hipcc is there already. To install it anew, remove $home."
  exit
fi
if ! command -v "clang++-$llvm" "ld.lld-$llvm" "clang-offload-bundler-$llvm" | wc -l | grep -qx 3; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    "clang-$llvm" "lld-$llvm" "clang-tools-$llvm" >/dev/null
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p lists/partial cache unpacked
# shellcheck disable=SC2016 # apt fills in $(REPO_URI).
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$')
printf "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror %s main\n" unstable experimental >sources.list
apt=(-qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$PWD/lists"
  -o "Dir::Cache=$PWD/cache" -o Dir::Cache::pkgcache=packages.bin -o Dir::State::status=/dev/null
  -o Acquire::Languages=none -o Acquire::GzipIndexes=false -o APT::Sandbox::User=root)
apt-get "${apt[@]}" --error-on=any update
for package in "${packages[@]}"; do
  # A release enters experimental, and later moves to unstable. The newest is listed first, and one of another major
  # release is taken only if there is none of ours.
  version=$(apt-cache "${apt[@]}" madison "$package" |
    awk -v ours="^${rocm}[.]" '!best || (best !~ ours && $3 ~ ours) { best = $3 } END { print best }')
  chosen+=("$package=${version:?Debian has no $package}")
done
apt-get "${apt[@]}" download "${chosen[@]}"
for archive in *.deb; do dpkg-deb --extract "$archive" unpacked; done

mkdir -p "$home"/{bin,amdgcn,share}
cp -r unpacked/usr/include "$home"
cp -r unpacked/usr/share/hip "$home/share"
cp -rL "$(dirname "$(find unpacked -type f -name ocml.bc -print -quit)")" "$home/amdgcn/bitcode"
cat >"$home/bin/hipcc" <<SCRIPT
#!/bin/sh
home=\$(realpath "\$(dirname "\$(realpath "\$0")")/..")
if [ "\$1" = --version ]; then
  echo "HIP version: $(dpkg-deb --field libamdhip64-dev_*.deb Version | sed 's/[-+~].*//')"
  exec clang++-$llvm --version
fi
exec clang++-$llvm -x hip --rocm-path="\$home" --rocm-device-lib-path="\$home/amdgcn/bitcode" -isystem "\$home/include" "\$@"
SCRIPT
chmod +x "$home/bin/hipcc"
"$home/bin/hipcc" --version | sed -n 1,2p
