# shellcheck shell=bash
# The git extensions that the tests of people's repositories run, and ssh-keygen for signing.

if ! command -v git-crypt >/dev/null || ! command -v git-lfs >/dev/null || ! command -v ssh-keygen >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    git-crypt git-lfs openssh-client >/dev/null
fi
