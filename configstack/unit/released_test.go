package unit

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tg/util"
)

// The record in testdata/v1 is as a release wrote it, and must never be made anew.
func TestReleasedInitRecordOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/v1/tg-init.json")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := util.WriteOutput(filepath.Join(dir, ".terraform", "tg-init.json"), stored); err != nil {
		t.Fatal(err)
	}
	record, err := readInitRecord(filepath.Join(dir, ".terraform"))
	if err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(record); err != nil || string(again) != string(stored) {
		t.Errorf("it was stored as\n%s\nand read as\n%s (%v)", stored, again, err)
	}
}

func TestNewerInitRecordIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := util.WriteOutput(filepath.Join(dir, initRecordName), []byte(`{"digest": [], "version": 2}`)); err != nil {
		t.Fatal(err)
	}
	if _, err := readInitRecord(dir); err == nil || !strings.Contains(err.Error(), "has format 2") {
		t.Errorf("got %v", err)
	}
}
