// Package folder keeps the sandbox's records on disk, through a restart or a kill.
//
// They are in one file: a header, and then entries, of which the last for a key counts. The header says how
// many bytes of entries there are, and their checksum. A commit appends its entries and then rewrites the
// header, so it counts whole or not at all, and damage anywhere is noticed before anything is believed.
package folder

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Format numbers the file's layout, and that of the records that the sandbox puts in it.
const Format = 1

// The folder's files.
const (
	DataFile = "paidup.data"
	lockFile = "paidup.lock"
)

// slack is how many bytes of outdated entries are never worth a rewrite.
const slack = 4 << 20

var magic = [16]byte([]byte("paidup dev data\n"))

// header begins the file. Every later format must begin with the same first three fields.
type header struct {
	Magic       [16]byte
	Format      uint32
	FormatCheck uint32 // the format's complement, so that damage does not pass for a newer release
	Length      int64
	Checksum    uint32
}

var headerSize = int64(binary.Size(header{}))

// Records are values by their keys. In a commit, a nil value removes its key.
type Records map[string][]byte

// Folder is an open folder, which no other process can open. It is not safe for concurrent use.
type Folder struct {
	path string
	lock *flock.Flock
	file *os.File // nil until the first commit
	head header
	// live is how long the entries were, without the outdated ones, when that was last known.
	live int64
}

// Open locks a folder, making it if need be, and returns its records. A folder that is refused is left as it was.
func Open(dir string) (*Folder, Records, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, fmt.Errorf("make the data folder: %w", err)
	}
	f := &Folder{path: filepath.Join(dir, DataFile), lock: flock.New(filepath.Join(dir, lockFile))}
	_, noLockFile := os.Stat(f.lock.Path())
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, nil, fmt.Errorf("lock the data folder: %w", err)
	} else if !locked {
		return nil, nil, fmt.Errorf("%s is in use by another paidup dev: stop that one, or name another folder", dir)
	}
	records, err := f.read()
	if err != nil {
		_ = f.Close() // Nothing was written.
		if noLockFile != nil {
			_ = os.Remove(f.lock.Path())
		}
		return nil, nil, err
	}
	return f, records, nil
}

// Damaged is the refusal of a folder that cannot be read for some cause.
func (f *Folder) Damaged(cause error) error {
	return fmt.Errorf("%s is damaged (%w), and was left as it is: put back a copy, or delete it to start afresh", f.path, cause)
}

func (f *Folder) read() (Records, error) {
	records := Records{}
	content, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return records, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the data folder: %w", err)
	}
	_, err = binary.Decode(content, binary.BigEndian, &f.head)
	switch h := f.head; {
	case err != nil || h.Magic != magic || h.FormatCheck != ^h.Format:
		return nil, f.Damaged(errors.New("it does not begin as paidup's data does"))
	case h.Format != Format:
		return nil, fmt.Errorf("%s has format %d, from a newer paidup, and was left as it is: this one reads format %d. Upgrade paidup, or name another folder",
			f.path, h.Format, Format)
	case h.Length < 0 || h.Length > int64(len(content))-headerSize:
		return nil, f.Damaged(errors.New("its end is missing"))
	}
	entries := content[headerSize:][:f.head.Length]
	if crc32.ChecksumIEEE(entries) != f.head.Checksum {
		return nil, f.Damaged(errors.New("its checksum is wrong"))
	}
	for len(entries) > 0 {
		var key, value []byte
		if key, entries = cutField(entries); key == nil {
			return nil, f.Damaged(errors.New("an entry has no key"))
		}
		if value, entries = cutField(entries); value == nil {
			delete(records, string(key))
		} else {
			records[string(key)] = value
		}
	}
	f.live = 0
	for key, value := range records {
		f.live += int64(len(key) + len(value))
	}
	return records, nil
}

// appendField writes a field's length and then its bytes. An empty field is read as nil.
func appendField(to, field []byte) []byte {
	return append(binary.AppendUvarint(to, uint64(len(field))), field...)
}

func cutField(from []byte) (field, rest []byte) {
	length, size := binary.Uvarint(from)
	if rest = from[max(size, 0):]; length == 0 || length > uint64(len(rest)) {
		return nil, rest
	}
	return rest[:length:length], rest[length:]
}

// Commit stores the changes, all or none. Keys must not be empty. After an error it can be tried again.
func (f *Folder) Commit(changes Records) (err error) {
	switch {
	case len(changes) == 0:
		return nil
	case f.head.Length == 0 || f.head.Length > 2*f.live+slack:
		err = f.rewrite(changes)
	case f.file == nil:
		if f.file, err = os.OpenFile(f.path, os.O_WRONLY, 0); err == nil {
			return f.Commit(changes)
		}
	default:
		f.head, err = extend(f.file, f.head, changes)
	}
	if err != nil {
		return fmt.Errorf("save to the data folder: %w", err)
	}
	return nil
}

// extend appends entries to a file that has the header h, and returns the header that it then has.
func extend(file *os.File, h header, records Records) (header, error) {
	var entries []byte
	for key, value := range records {
		entries = appendField(appendField(entries, []byte(key)), value)
	}
	next := header{magic, Format, ^uint32(Format), h.Length + int64(len(entries)), crc32.Update(h.Checksum, crc32.IEEETable, entries)}
	var start bytes.Buffer
	err := binary.Write(&start, binary.BigEndian, next)
	if err == nil {
		_, err = file.WriteAt(entries, headerSize+h.Length)
	}
	if err == nil {
		err = file.Sync() // Or a power cut could leave a header that counts entries which never arrived.
	}
	if err == nil {
		_, err = file.WriteAt(start.Bytes(), 0)
	}
	if err != nil {
		return h, err
	}
	return next, nil
}

// rewrite replaces the file with one that has the changes and no outdated entry.
func (f *Folder) rewrite(changes Records) error {
	records, err := f.read()
	if err != nil {
		return err
	}
	for key, value := range changes {
		if records[key] = value; value == nil {
			delete(records, key)
		}
	}
	fresh, err := os.OpenFile(f.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	head, err := extend(fresh, header{}, records)
	// Windows renames no file that is open.
	if err := errors.Join(err, fresh.Sync(), fresh.Close(), f.closeFile()); err != nil {
		return err
	}
	if err := os.Rename(fresh.Name(), f.path); err != nil {
		return err
	}
	f.head, f.live = head, head.Length
	return nil
}

func (f *Folder) closeFile() (err error) {
	if f.file != nil {
		err, f.file = f.file.Close(), nil
	}
	return err
}

// Close lets another process open the folder.
func (f *Folder) Close() error { return errors.Join(f.closeFile(), f.lock.Unlock()) }
