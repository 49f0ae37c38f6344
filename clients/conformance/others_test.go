//go:build clients

package conformance_test

import (
	"cmp"
	"os"
)

// These need "npm ci" in clients/typescript, and a Python with httpx, FastAPI and Django, which PAIDUP_PYTHON can name.
func init() {
	python := cmp.Or(os.Getenv("PAIDUP_PYTHON"), "python3")
	drivers["typescript"] = []string{"node", "--import", "../typescript/node_modules/tsx/dist/loader.mjs", "../typescript/test/driver.ts"}
	drivers["python"] = []string{python, "../python/tests/driver.py", "blocking"}
	drivers["python-async"] = []string{python, "../python/tests/driver.py", "async"}
}
