package stackfile

import (
	"os"
	"path/filepath"

	"tg/config"
)

// Clean removes what the stack file in dir has generated, and returns the states that it has left there.
func Clean(dir string) (states []string, err error) {
	generated := filepath.Join(dir, config.StackDirName)
	if info, err := os.Lstat(generated); err != nil || !info.IsDir() {
		return nil, nil
	}
	return Remove(generated)
}

// Remove removes a generated folder, but for the states in it, which it returns. It follows no link.
func Remove(dir string) (states []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		var more []string
		switch path := filepath.Join(dir, entry.Name()); {
		case entry.IsDir():
			more, err = Remove(path)
		case entry.Name() == "terraform.tfstate" && filepath.Base(dir) == ".terraform": // It only remembers the backend.
			err = os.Remove(path)
		case isState(path):
			more = []string{path}
		default:
			err = os.Remove(path)
		}
		states = append(states, more...)
		if err != nil {
			return states, err
		}
	}
	if len(states) == 0 {
		err = os.Remove(dir)
	}
	return states, err
}
