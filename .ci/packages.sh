# shellcheck shell=bash
# Builds each client's package, installs it into an empty project, and runs its README's example there.
# Each function starts in that project, with a paidup dev's settings in the environment.

# fenced prints a README's Nth block in a language, counting from 1, or its last for 0.
fenced() {
  awk -v fence='```'"$2" -v want="$3" '
    $0 == "```" { inside = 0 }
    inside { block[n] = block[n] $0 "\n" }
    $0 == fence { inside = ++n }
    END { printf "%s", block[want ? want : n] }' "$1"
}

# prints_as_shown runs a command, whose output must be the README's.
prints_as_shown() {
  local readme=$1
  shift
  "$@" >output.txt
  fenced "$readme" text 1 | diff - output.txt
}

# The module is served as a module proxy would serve it, into a cache that is thrown away.
try_go_package() {
  local module=github.com/paidup-dev/paidup version=v0.1.0 downloads
  local served=$PWD/proxy/$module/@v tree=$PWD/tree/$module@$version
  mkdir -p "$served" "$tree" app
  git -C "$root" ls-files -z --cached --others --exclude-standard | tar -C "$root" --null --ignore-failed-read -T - -cf - | tar -C "$tree" -xf -
  (cd tree && zip -qrD "$served/$version.zip" .)
  cp "$root/go.mod" "$served/$version.mod"
  echo "{\"Version\": \"$version\"}" >"$served/$version.info"
  downloads=$(go env GOMODCACHE)/cache/download
  GOPROXY=file://$PWD/proxy,file://$downloads,$(go env GOPROXY)
  export GOPROXY GOMODCACHE=$PWD/modules GONOSUMDB=$module GOFLAGS="$GOFLAGS -modcacherw"
  cd app
  go mod init app
  cp "$root/go.sum" .
  go mod edit -require "$module@$version"
  fenced "$root/client/README.md" go 1 >main.go
  prints_as_shown "$root/client/README.md" go run -mod=mod .
}

try_typescript_package() {
  local package=$root/clients/typescript
  echo '{"type": "module"}' >package.json
  npm install --silent --prefer-offline --ignore-scripts "./$(npm pack --silent "$package")"
  fenced "$package/README.md" ts 1 >main.ts
  "$package/node_modules/.bin/tsc" --strict --module nodenext --target es2022 --typeRoots "$package/node_modules/@types" --types node --skipLibCheck main.ts
  prints_as_shown "$package/README.md" node main.js
}

# httpx and pytest come from the tools' own Python, so that no package index is needed.
try_python_package() {
  local package=$root/clients/python
  "$PAIDUP_PYTHON" -m build --no-isolation --outdir . "$package" >build.log
  "$PAIDUP_PYTHON" -m venv --system-site-packages --without-pip venv
  venv/bin/python -m pip install --quiet --no-index ./*.whl
  fenced "$package/README.md" python 1 >main.py
  prints_as_shown "$package/README.md" venv/bin/python main.py
  fenced "$package/README.md" python 0 >test_billing.py
  venv/bin/python -m pytest --quiet --strict-markers test_billing.py
}

try_packages() {
  local root=$PWD client
  coproc dev { exec env STRIPE_API_KEY= STRIPE_WEBHOOK_SECRET= paidup dev --json --listen 127.0.0.1:0 --env-file "$scratch/dev.env" 2>"$scratch/dev.log"; }
  # shellcheck disable=SC2064 # The pid is wanted as it is now.
  trap "kill $dev_PID" EXIT
  # It prints once it is ready.
  read -r -t 60 -u "${dev[0]}"
  for client in go typescript python; do
    mkdir "$scratch/$client-app"
    (cd "$scratch/$client-app"; set -a; source ../dev.env; set +a; "try_${client}_package")
  done
}
