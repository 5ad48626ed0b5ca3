package report

import (
	"encoding/json"
	"os"
	"testing"
)

// tg never reads a report, so this holds that a row still has a place for all that a release wrote.
func TestReleasedReportOpens(t *testing.T) {
	stored, err := os.ReadFile("../../test/testdata/released/v1/report.json")
	if err != nil {
		t.Fatal(err)
	}
	var rows []row
	if err := json.Unmarshal(stored, &rows); err != nil {
		t.Fatal(err)
	}
	if again, err := json.MarshalIndent(rows, "", "  "); err != nil || string(again)+"\n" != string(stored) {
		t.Errorf("it was stored as\n%s\nand read as\n%s (%v)", stored, again, err)
	}
}
