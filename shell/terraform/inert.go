package terraform

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
)

// Inert returns a copy of a plan file that `show` prints as before, and that `apply` refuses:
// the state in it has a lineage that no real state has. It reports false for an encrypted plan.
func Inert(file []byte) ([]byte, bool) {
	archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, false
	}
	text, err := fs.ReadFile(archive, "tfstate")
	var state map[string]json.RawMessage
	if err != nil || json.Unmarshal(text, &state) != nil || state == nil {
		return nil, false
	}
	state["lineage"] = json.RawMessage(`"a-preview-of-tg-that-must-not-be-applied"`)
	if text, err = json.Marshal(state); err == nil {
		file, err = WithEntry(archive, "tfstate", text)
	}
	return file, err == nil
}

// WithEntry returns a plan file in which one entry is added or replaced.
func WithEntry(archive *zip.Reader, name string, data []byte) ([]byte, error) {
	var result bytes.Buffer
	writer := zip.NewWriter(&result)
	for _, file := range archive.File {
		if file.Name == name {
			continue
		}
		if err := writer.Copy(file); err != nil {
			return nil, err
		}
	}
	entry, err := writer.Create(name)
	if err == nil {
		_, err = entry.Write(data)
	}
	err = errors.Join(err, writer.Close())
	return result.Bytes(), err
}
