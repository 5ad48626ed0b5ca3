package remote

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// RememberedBackend returns the backend that terraform init last configured
// in dataDir (.terraform). It reports false if there is none, as after the
// init of a module without a backend block.
func RememberedBackend(dataDir string) (Backend, bool, error) {
	path := filepath.Join(dataDir, "terraform.tfstate")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return Backend{}, false, nil
	}
	if err != nil {
		return Backend{}, false, err
	}
	var record struct {
		Backend struct {
			Type   string                     `json:"type"`
			Config map[string]json.RawMessage `json:"config"`
		} `json:"backend"`
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return Backend{}, false, fmt.Errorf("%s, Terraform's record of the backend, is damaged (%w); remove it and run init again", path, err)
	}
	backend := Backend{Type: record.Backend.Type, Config: map[string]cty.Value{}}
	for name, text := range record.Backend.Config {
		var setting ctyjson.SimpleJSONValue
		// Most of a backend's many settings are null, which counts as absent. The rest is valid JSON by now.
		if string(text) != "null" && setting.UnmarshalJSON(text) == nil {
			backend.Config[name] = setting.Value
		}
	}
	return backend, backend.Type != "", nil
}
