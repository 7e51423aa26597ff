#!/usr/bin/env bash
# Creates the Secrets that the manifests mount: budgetd's tokens, and certificates for etcd and its
# clients from an authority whose key is then thrown away. It never replaces a Secret.
# Usage: create-secrets.sh [NAMESPACE]
set -euo pipefail

namespace=${1:-tokenbudget}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# certificate NAME OPTION...
certificate() {
  openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out "$folder/$1.key"
  openssl req -x509 -config /dev/null -days 3650 -subj "/CN=$1" \
    -key "$folder/$1.key" -out "$folder/$1.crt" "${@:2}"
}

# tls_secret NAME OPTION...
tls_secret() {
  certificate "$@" -CA "$folder/ca.crt" -CAkey "$folder/ca.key"
  kubectl create secret generic "$1" --namespace "$namespace" --type kubernetes.io/tls \
    --from-file "$folder/ca.crt,tls.crt=$folder/$1.crt,tls.key=$folder/$1.key"
}

certificate ca -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign
tls_secret etcd-tls -addext extendedKeyUsage=serverAuth,clientAuth \
  -addext subjectAltName=DNS:etcd-0.etcd,DNS:etcd-1.etcd,DNS:etcd-2.etcd,IP:127.0.0.1
tls_secret budgetd-etcd-tls -addext extendedKeyUsage=clientAuth

openssl rand -hex 32 >"$folder/token"
openssl rand -hex 32 >"$folder/admin-token"
kubectl create secret generic budgetd-tokens --namespace "$namespace" \
  --from-file "$folder/token,$folder/admin-token"
