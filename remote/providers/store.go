package providers

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

	"tg/util"
)

// A slot is a package's place in Terraform's layout: HOST/NAMESPACE/TYPE/VERSION/PLATFORM.
type slot string

func (s slot) provider() string { return path.Dir(path.Dir(string(s))) }
func (s slot) version() string  { return path.Base(path.Dir(string(s))) }

// slots lists what lies in Terraform's layout under dir.
func slots(dir string) []slot {
	names, _ := fs.Glob(os.DirFS(dir), "*/*/*/*/*") // The pattern is valid.
	found := make([]slot, len(names))
	for i, name := range names {
		found[i] = slot(name)
	}
	return found
}

// A record describes one package of the store. It is written after the
// package, which never changes, is in place.
type record struct {
	Slot slot `json:"slot"`
	// Hash is the h1: hash of the package's files.
	Hash string `json:"hash"`
	// Published holds the hashes that Terraform wrote to a new lock file when it
	// downloaded the package. They cover the other platforms too.
	Published []string `json:"published,omitempty"`
	// Passed holds the lists of zip hashes that Terraform has checked the package's zip against.
	Passed [][]string `json:"passed,omitempty"`
}

// meets reports whether Terraform would accept a download of the package under p.
func (r record) meets(p pin) bool {
	return r.Slot.version() == p.version && (slices.Contains(p.hashes, r.Hash) ||
		slices.ContainsFunc(r.Passed, func(zips []string) bool { return containsAll(p.hashes, zips) }))
}

// A store is the directory of shared packages. Each provider_installation configuration has
// its own, because two mirrors may serve different files under one name.
type store string

func (s store) name(r record) string { return util.HashName(string(r.Slot) + r.Hash) }

func (s store) packageDir(r record) string {
	return filepath.Join(string(s), "packages", path.Base(r.Slot.provider())+"-"+r.Slot.version()+"-"+s.name(r))
}

func (s store) recordFile(r record) string {
	return filepath.Join(string(s), "records", s.name(r)+".json")
}

// records returns the records of the store's packages. It skips damaged ones, so that those are downloaded again.
func (s store) records() (all []record) {
	dir := filepath.Join(string(s), "records")
	items, _ := os.ReadDir(dir)
	for _, item := range items {
		r := readRecord(filepath.Join(dir, item.Name()))
		if filepath.IsLocal(string(r.Slot)) && strings.HasSuffix(item.Name(), ".json") && hasFiles(s.packageDir(r)) {
			all = append(all, r)
		}
	}
	return all
}

func hasFiles(dir string) bool {
	items, _ := os.ReadDir(dir)
	return len(items) > 0
}

func readRecord(file string) (r record) {
	if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &r) != nil {
		return record{}
	}
	return r
}

// adopt moves a package that Terraform has just downloaded and checked into the store, and returns its new path.
// before and after are the provider's entries in the lock file before and after that init.
func (s store) adopt(dir string, at slot, before, after pin) (string, error) {
	hash, err := dirhash.HashDir(dir, "", dirhash.Hash1)
	if err != nil {
		return "", err
	}
	r := record{Slot: at, Hash: hash}
	// This wait cannot be cancelled: it is short, and the package is worth keeping even after an interrupt.
	unlock, err := util.Lock(context.Background(), filepath.Join(string(s), "locks", s.name(r)), nil)
	if err != nil {
		return "", err
	}
	defer unlock()
	for _, folder := range []string{s.packageDir(r), s.recordFile(r)} {
		if err := os.MkdirAll(filepath.Dir(folder), util.PrivateDir); err != nil {
			return "", err
		}
	}
	if have, err := dirhash.HashDir(s.packageDir(r), "", dirhash.Hash1); err != nil || have != hash {
		if err := makeReadOnly(dir); err != nil {
			return "", err
		}
		if err := os.RemoveAll(s.packageDir(r)); err != nil {
			return "", err
		}
		if err := os.Rename(dir, s.packageDir(r)); err != nil {
			return "", err
		}
	}

	known := readRecord(s.recordFile(r))
	r.Published, r.Passed = known.Published, known.Passed
	if after.version == at.version() {
		if before.version != at.version() {
			r.Published, before = after.hashes, pin{}
		}
		// If the lock file already had the package's h1: hash, Terraform may have
		// accepted it by that hash, without checking the zip hashes.
		zips := slices.DeleteFunc(slices.Clone(after.hashes), func(h string) bool { return !strings.HasPrefix(h, "zh:") })
		if len(zips) > 0 && !slices.Contains(before.hashes, hash) && !r.meets(pin{version: at.version(), hashes: zips}) {
			r.Passed = append(r.Passed, zips)
		}
	}
	text, err := json.Marshal(r)
	if err != nil {
		return "", err
	}
	return s.packageDir(r), util.WriteFile(s.recordFile(r), text, util.PrivateFile)
}

// makeReadOnly protects a shared package from a Terraform that runs without tg,
// and that would write through the link in a cache directory.
func makeReadOnly(dir string) error {
	return filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		return os.Chmod(path, info.Mode().Perm()&^0o222)
	})
}
