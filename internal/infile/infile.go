// Package infile reads the files that users hand us as they really save them:
// with a byte order mark, in PowerShell's UTF-16, or compressed.
package infile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Size limits are counted in these.
const (
	MiB = 1 << 20
	GiB = 1 << 30
)

// Load reads the file at path and hands its UTF-8 text to parse. kind is what
// the file should be, such as "snapshot". An error names the file and, for
// JSON, the line and column. It wraps fs.ErrNotExist if the file is absent.
func Load[T any](kind, path string, limit int64, parse func([]byte) (T, error)) (T, error) {
	var parsed T
	data, err := read(path, limit)
	if err == nil {
		parsed, err = parse(data)
	}
	if err != nil {
		return parsed, fmt.Errorf("%s %s: %w", kind, path, locate(err, data))
	}
	return parsed, nil
}

func read(path string, limit int64) ([]byte, error) {
	file, size, err := Open(path, limit)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if size > 0 && isCompressed(file) {
		// Measure first, so that refusing a file that unpacks to gigabytes takes no memory.
		if size, err = copyText(io.Discard, io.NewSectionReader(file, 0, size), limit); err != nil {
			return nil, err
		}
	}
	text := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = copyText(text, file, limit)
	return text.Bytes(), err
}

func copyText(w io.Writer, r io.Reader, limit int64) (int64, error) {
	text, err := Text(r, limit)
	if err != nil {
		return 0, err
	}
	n, err := io.Copy(w, text)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the compressed data is cut short")
	}
	return n, err
}

// Open opens a file and returns its size, refusing a folder or more than
// limit bytes. The error does not repeat the path.
func Open(path string, limit int64) (*os.File, int64, error) {
	file, err := os.Open(path)
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		return nil, 0, pathErr.Err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = errors.New("it is a folder, not a file")
	case info.Size() > limit:
		err = tooLarge(limit)
	default:
		return file, info.Size(), nil
	}
	_ = file.Close()
	return nil, 0, err
}

const gzipMagic = "\x1f\x8b"

func isCompressed(file *os.File) bool {
	var head [len(gzipMagic)]byte
	_, err := file.ReadAt(head[:], 0)
	return err == nil && string(head[:]) == gzipMagic
}

// Text returns r as UTF-8 without a byte order mark, unpacked if it is gzip.
// Reading more than limit unpacked bytes is an error.
func Text(r io.Reader, limit int64) (io.Reader, error) {
	source := bufio.NewReader(r)
	if head, _ := source.Peek(len(gzipMagic)); string(head) == gzipMagic {
		unpacked, err := gzip.NewReader(source)
		if err != nil {
			return nil, fmt.Errorf("the compressed data is damaged: %w", err)
		}
		source = bufio.NewReader(unpacked)
	}
	text := bufio.NewReader(&limited{r: source, limit: limit})
	head, err := text.Peek(3)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch {
	case string(head) == "\xef\xbb\xbf":
		_, err = text.Discard(len(head))
		return text, err
	case len(head) < 2:
	case string(head[:2]) == "\xff\xfe", head[0] != 0 && head[1] == 0:
		return transform.NewReader(text, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder()), nil
	case string(head[:2]) == "\xfe\xff", head[0] == 0 && head[1] != 0:
		return transform.NewReader(text, unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder()), nil
	}
	return text, nil
}

type limited struct {
	r           io.Reader
	read, limit int64
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	if l.read += int64(n); l.read > l.limit {
		return 0, tooLarge(l.limit)
	}
	return n, err
}

func tooLarge(limit int64) error {
	if limit >= GiB {
		return fmt.Errorf("it is larger than the limit of %d GiB", limit/GiB)
	}
	return fmt.Errorf("it is larger than the limit of %d MiB", limit/MiB)
}

// locate turns the byte offset of a JSON error into a line and a column.
func locate(err error, data []byte) error {
	var syntax *json.SyntaxError
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.As(err, &syntax) && len(bytes.TrimSpace(data)) == 0:
		return errors.New("it is empty")
	case errors.As(err, &syntax):
		return fmt.Errorf("%s: not valid JSON: %w", place(data, syntax.Offset), syntax)
	case errors.As(err, &mismatch) && mismatch.Field == "":
		return fmt.Errorf("it holds a JSON %s, not an object", mismatch.Value)
	case errors.As(err, &mismatch):
		return fmt.Errorf("%s: %s cannot be a JSON %s", place(data, mismatch.Offset), mismatch.Field, mismatch.Value)
	}
	return err
}

func place(data []byte, offset int64) string {
	before := data[:min(max(offset, 0), int64(len(data)))]
	column := len(before) - bytes.LastIndexByte(before, '\n') - 1
	return fmt.Sprintf("line %d, column %d", bytes.Count(before, []byte("\n"))+1, max(column, 1))
}
