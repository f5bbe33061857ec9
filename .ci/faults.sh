# shellcheck shell=bash
# What the fault suite needs: namespaces, packet filters, a delay line, false clocks and strace.

fault_packages=(iproute2 nftables vde-switch vde-wirefilter faketime strace)
if [ "$(dpkg-query --show --showformat '${Status}\n' "${fault_packages[@]}" 2>/dev/null |
    grep --count 'ok installed')" != "${#fault_packages[@]}" ]; then
    apt-get update --quiet
    DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends "${fault_packages[@]}"
fi
