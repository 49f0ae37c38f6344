package folder_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/sandbox/folder"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// commit opens a folder, commits each of the changes, and returns the file.
func commit(t *testing.T, dir string, changes ...folder.Records) []byte {
	t.Helper()
	f, _, err := folder.Open(dir)
	must(t, err)
	for _, c := range changes {
		must(t, f.Commit(c))
	}
	must(t, f.Close())
	content, err := os.ReadFile(filepath.Join(dir, folder.DataFile))
	must(t, err)
	return content
}

func holds(t *testing.T, dir string, want folder.Records) {
	t.Helper()
	f, got, err := folder.Open(dir)
	must(t, err)
	must(t, f.Close())
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the records (-want +got):\n%.500s", diff)
	}
}

func TestACommitThatWasCutOffDoesNotCount(t *testing.T) {
	dir := t.TempDir()
	first := commit(t, dir, folder.Records{"a": []byte("1"), "b": []byte("2")})
	second := commit(t, dir, folder.Records{"a": nil, "c": []byte("3")})
	holds(t, dir, folder.Records{"b": []byte("2"), "c": []byte("3")})
	for end := len(first); end <= len(second); end++ {
		must(t, os.WriteFile(filepath.Join(dir, folder.DataFile), slices.Concat(first, second[len(first):end]), 0o600))
		commit(t, dir, folder.Records{"d": []byte("4")})
		holds(t, dir, folder.Records{"a": []byte("1"), "b": []byte("2"), "d": []byte("4")})
	}
}

func TestOutdatedEntriesAreDropped(t *testing.T) {
	dir, large := t.TempDir(), bytes.Repeat([]byte("x"), 1<<20)
	changes := append([]folder.Records{{"small": []byte("1")}}, slices.Repeat([]folder.Records{{"large": large}}, 20)...)
	if size := len(commit(t, dir, changes...)); size > 8<<20 {
		t.Errorf("the file has grown to %d bytes", size)
	}
	holds(t, dir, folder.Records{"small": []byte("1"), "large": large})
}

func refused(t *testing.T, content []byte, want string) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, folder.DataFile)
	must(t, os.WriteFile(path, content, 0o600))
	_, _, err := folder.Open(dir)
	after, _ := os.ReadFile(path)
	files, _ := os.ReadDir(dir)
	if err == nil || !strings.Contains(err.Error(), want) || !bytes.Equal(after, content) || len(files) != 1 {
		t.Errorf("%q: got %v, and then %q among %d files; want %q", content, err, after, len(files), want)
	}
}

func TestAnyDamageIsRefused(t *testing.T) {
	good := commit(t, t.TempDir(), folder.Records{"a": []byte("1")}, folder.Records{"b": []byte("2")})
	for i := range good {
		flipped := slices.Clone(good)
		flipped[i] ^= 4
		refused(t, flipped, "is damaged")
		refused(t, good[:i], "is damaged")
	}
	newer := slices.Clone(good)
	newer[19]++
	newer[23]--
	refused(t, newer, "format 2, from a newer paidup")
}

func TestAFolderIsOpenInOnePlace(t *testing.T) {
	dir := t.TempDir()
	f, _, err := folder.Open(dir)
	must(t, err)
	defer f.Close()
	if _, _, err := folder.Open(dir); err == nil || !strings.Contains(err.Error(), "in use by another paidup dev") {
		t.Errorf("a second Open: %v", err)
	}
}
