package util

import (
	"bytes"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxTextSize is the largest configuration file that tg reads.
const MaxTextSize = 16 << 20

// DecodeText returns data as UTF-8 without a byte order mark. Data that starts with
// the mark of UTF-16 is converted. All other bytes, line ends too, stay as they are.
func DecodeText(data []byte) []byte {
	// This cannot fail: the decoder puts U+FFFD in place of invalid UTF-16.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text
}

// ReadText reads a file that a person wrote, and decodes it with DecodeText. Lines may
// end in CRLF, which is kept, because Terraform makes it part of a heredoc's value.
func ReadText(path string) ([]byte, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	buffer := bytes.NewBuffer(make([]byte, 0, 2<<10)) // Most files take one read.
	if _, err := buffer.ReadFrom(io.LimitReader(file, MaxTextSize+1)); err != nil {
		return nil, err
	}
	if buffer.Len() > MaxTextSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; split it, or move its data to a file that it reads", path, MaxTextSize>>20)
	}
	text := DecodeText(buffer.Bytes())
	if err := CheckText(path, text); err != nil {
		return nil, err
	}
	return text, nil
}

// A TextError says that a file was saved in a form that tg does not read.
type TextError struct {
	Name, Problem string
	// Text is what the file holds, decoded.
	Text []byte
}

func (e *TextError) Error() string { return e.Name + " " + e.Problem }

// CheckText refuses decoded text that a parser would misread, or quote unreadably in its error.
func CheckText(name string, text []byte) error {
	if bytes.IndexByte(text, 0) >= 0 {
		return &TextError{name, "holds NUL bytes, as UTF-16 without a byte order mark does; save it as UTF-8", text}
	}
	// To a parser such a file is one line, so a comment at its start would hide all the rest.
	if inner := bytes.TrimSpace(text); bytes.IndexByte(inner, '\n') < 0 && bytes.IndexByte(inner, '\r') >= 0 {
		return &TextError{name, "ends its lines with CR alone; save it with LF or CRLF line ends", text}
	}
	return nil
}
