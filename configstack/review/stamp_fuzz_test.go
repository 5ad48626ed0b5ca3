package review

import (
	"os"
	"path/filepath"
	"testing"
)

// A stamp in a file of its own is accepted only in the known version, and for the plan that it was written for.
func FuzzReadStamp(f *testing.F) {
	plan := []byte("an encrypted plan")
	path := filepath.Join(f.TempDir(), "tfplan")
	if err := os.WriteFile(path, plan, 0o600); err != nil {
		f.Fatal(err)
	}
	f.Add([]byte(`{"version":1,"plan_digest":"` + digest(plan) + `","reads":[{"path":"../a"}],"record":{"outputs":{"a":{"after":null}}}}`))
	f.Add([]byte(`{"version":2,"plan_digest":"` + digest(plan) + `"}`))
	f.Add([]byte(`{"version":1}`))
	f.Add([]byte(`null`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if err := os.WriteFile(path+stampSuffix, text, 0o600); err != nil {
			t.Fatal(err)
		}
		stamp, err := ReadStamp(path)
		if err == nil && (stamp == nil || stamp.Version != formatVersion || stamp.PlanDigest != digest(plan)) {
			t.Errorf("%q gives %+v", text, stamp)
		}
	})
}
