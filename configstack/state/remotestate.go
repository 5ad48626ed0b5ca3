package state

import (
	"slices"

	"tg/config"
	"tg/config/hclfile"
	"tg/remote"
)

// Declared returns the backend as a remote_state block has it, with the settings that describe its bucket.
// Which state a unit uses is for Locate to say.
func Declared(block *config.RemoteState) remote.Backend {
	backend := remote.Backend{Type: block.Backend, Config: block.Config}
	if block.File != nil {
		backend.Encryption = block.Encryption
	}
	return backend
}

// WithBackendFile returns a unit's generate blocks, and then the file that its remote_state generates, if it does. block may be nil.
func WithBackendFile(files []config.Generate, block *config.RemoteState) ([]config.Generate, error) {
	if block == nil || block.File == nil {
		return files, nil
	}
	code, err := Declared(block).Code()
	if err != nil {
		return nil, hclfile.ErrorAt(block.At, "Invalid remote_state", "%s", err)
	}
	file := *block.File
	file.Contents = string(code)
	return append(slices.Clip(files), file), nil
}
