package review

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"tg/util"
)

// The folders in testdata/v1 are as a release wrote them, and must never be made anew.
const (
	propagatedV1 Dir = "testdata/v1/propagated"
	ordinaryV1   Dir = "testdata/v1/ordinary"
	encryptedV1  Dir = "testdata/v1/encrypted"
)

// expectWhole fails unless what was read, written again, is the stored text.
func expectWhole[T Record | Stamp](t *testing.T, read *T, files fs.FS, name string) {
	t.Helper()
	stored, err := fs.ReadFile(files, name)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(read); err != nil || string(again) != string(stored) {
		t.Errorf("%s was stored as\n%s\nand read as\n%s (%v)", name, stored, again, err)
	}
}

func TestReleasedReviewsOpen(t *testing.T) {
	type entry struct {
		unit             string
		status           Status
		hasPlan, applied bool
	}
	for dir, want := range map[Dir][]entry{
		propagatedV1: {{"db", Previewed, false, false}, {"nodes", Deferred, false, false}, {"vpc", Exact, true, true}},
		ordinaryV1:   {{"db", Mocked, true, false}},
		encryptedV1:  {{".", Exact, true, false}},
	} {
		records, err := dir.LoadAll()
		var got []entry
		for _, record := range records {
			digest, unread := util.FileDigest(dir.File(record.Unit.Path, PlanName))
			got = append(got, entry{record.Unit.Path, record.Unit.Status, unread == nil && digest == record.PlanDigest, dir.Applied(record)})
			if record.Propagated {
				expectWhole(t, record, os.DirFS(string(dir)), record.Unit.Path+"/"+recordName)
			}
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s holds %+v (%v), want %+v", dir, got, err, want)
		}
	}
}

func TestReleasedStampsOpen(t *testing.T) {
	for _, test := range []struct {
		dir       Dir
		unit      string
		encrypted bool
	}{{propagatedV1, "vpc", false}, {ordinaryV1, "db", false}, {encryptedV1, ".", true}} {
		plan := test.dir.File(test.unit, PlanName)
		stamp, err := ReadStamp(plan)
		if err != nil {
			t.Fatal(err)
		}
		if test.encrypted {
			expectWhole(t, stamp, os.DirFS(string(test.dir)), PlanName+stampSuffix)
			continue
		}
		archive, err := zip.OpenReader(plan)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = archive.Close() })
		expectWhole(t, stamp, archive, stampEntry)
	}
}

func TestReleasedValuesKeepTheirMeaning(t *testing.T) {
	record, err := propagatedV1.Load("vpc")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]cty.Value{
		"id":    cty.UnknownVal(cty.String).RefineNotNull(),
		"zones": cty.SetVal([]cty.Value{cty.StringVal("a")}),
	} {
		if got := record.Outputs[name].After.Get(); !got.RawEquals(want) {
			t.Errorf("the output %s is %#v, want %#v", name, got, want)
		}
	}

	// With another digest, every saved plan would be refused as stale.
	stamp, err := ReadStamp(ordinaryV1.File("db", PlanName))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := ValueDigest(cty.StringVal("mock")); err != nil || got != stamp.Reads[0].Digest {
		t.Errorf("the digest is %s (%v), and was stored as %s", got, err, stamp.Reads[0].Digest)
	}
}

// tg never reads a summary, so this holds that today's types still have a place for all that a release wrote.
func TestReleasedSummaryOpens(t *testing.T) {
	stored, err := os.ReadFile("../../test/testdata/released/v1/summary.json")
	if err != nil {
		t.Fatal(err)
	}
	var read struct {
		Units   []Unit
		Removed []Retained
	}
	if err := json.Unmarshal(stored, &read); err != nil {
		t.Fatal(err)
	}
	if again, err := renderJSON(&Summary{Units: read.Units, Retained: read.Removed}); err != nil || string(again) != string(stored) {
		t.Errorf("it was stored as\n%s\nand read as\n%s (%v)", stored, again, err)
	}
}
