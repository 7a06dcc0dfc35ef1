# shellcheck shell=bash
# Sourced by scripts/common.sh: what the tests of network boots need.

boot_packages=(
  busybox cpio curl ipxe ipxe-qemu ovmf qemu-system-x86
  python3-configobj python3-jinja2 python3-jsonpatch python3-netifaces python3-oauthlib
  python3-requests python3-serial
)

# unpack_package PACKAGE FOLDER [PATTERN...]: its files, without installing it. Installed, a kernel
# or cloud-init would change how this machine boots.
unpack_package() {
  local package=$1 folder=$2 draft status=0
  shift 2
  [[ ! -d $folder ]] || return 0
  say "Unpacking $package in $folder"
  mkdir -p "${folder%/*}" && draft=$(mktemp -d "$folder.XXXXXX") || return 1
  (
    cd "$draft" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package" >&2 &&
      mkdir files && dpkg-deb --fsys-tarfile ./*.deb | tar -x -C files --wildcards "$@"
  ) && mv -T "$draft/files" "$folder" || status=1
  rm -rf "$draft"
  return $status
}

# Fills RACKFORM_BOOT_TOOLS, or .tools/boot, with an x86-64 kernel and cloud-init.
install_boot_tools() {
  # shellcheck disable=SC2154 # common.sh sets root.
  local folder=${RACKFORM_BOOT_TOOLS:-$root/.tools/boot} kernel status=0
  install_packages "${boot_packages[@]}" || status=1
  [[ -d $folder/cloud-init && -d $folder/kernel ]] && return $status
  has_apt || return 1
  update_package_index
  unpack_package cloud-init "$folder/cloud-init" || status=1
  kernel=$(apt-cache depends linux-image-cloud-amd64 2>/dev/null |
    sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p')
  if [[ -z $kernel ]]; then
    say "This system's apt has no linux-image-cloud-amd64, which the QEMU tests boot."
    return 1
  fi
  unpack_package "$kernel" "$folder/kernel" '*/vmlinuz-*' '*virtio*' '*failover*' || status=1
  return $status
}
