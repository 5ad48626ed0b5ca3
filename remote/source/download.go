package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	getter "github.com/hashicorp/go-getter"

	"tg/util"
)

// download fetches an archive, a file or a folder of objects. go-getter checks
// ?checksum= and unpacks. Such a source has no commit to ask for, so each run
// that needs it downloads it.
func (s *Store) download(ctx context.Context, a Address, env util.Env) (entry, error) {
	key := "download-" + util.HashName(a.RootURL()+"?"+a.query)
	return s.build(ctx, key, func(tree string) (string, error) {
		s.log.Infof("Fetching %s", a.withoutSubdir())
		downloader, err := s.downloader(env)
		if err != nil {
			return "", err
		}
		web := &getter.HttpGetter{Client: downloader, DoNotCheckHeadFirst: true}
		getters := map[string]getter.Getter{"http": web, "https": web, "file": &getter.FileGetter{Copy: true}}
		switch a.getter() {
		case "s3":
			getters["s3"], err = s.newS3Getter(ctx, a.url(), env)
		case "gcs":
			getters["gcs"], err = s.newGCSGetter(ctx, a.url(), env)
		case "hg":
			getters["hg"], err = new(getter.HgGetter), os.Remove(tree) // The hg getter clones only into a directory that does not exist.
		}
		if err != nil {
			return "", err
		}
		client := getter.Client{
			Ctx: ctx, Src: a.getter() + "::" + a.url().String(), Dst: tree, Mode: getter.ClientModeAny,
			Getters: getters, Detectors: []getter.Detector{}, DisableSymlinks: true,
			Decompressors: getter.LimitedDecompressors(s.limits.files, s.limits.bytes),
		}
		return "", client.Get()
	})
}

// withoutUnsure keeps only the text of an error. For a state, remote.ErrUnsure
// means "ask Terraform", but Terraform cannot fetch a unit's source in tg's place.
func withoutUnsure(err error) error { return errors.New(err.Error()) }

// A bucket is what a source needs of S3 or of Cloud Storage.
type bucket interface {
	// list calls visit for every key that starts with prefix, until that fails.
	list(prefix string, visit func(key string) error) error
	open(key string) (io.ReadCloser, error)
}

// A bucketGetter offers one key of a bucket to go-getter, as a file or as a
// folder. go-getter's own getters would use the process's credentials, not the unit's.
type bucketGetter struct {
	bucket   bucket
	key      string
	maxFiles int
}

func (bucketGetter) SetClient(*getter.Client) {}

// ClientMode leaves the choice between a file and a folder to Get.
func (bucketGetter) ClientMode(*url.URL) (getter.ClientMode, error) { return getter.ClientModeDir, nil }

func (g bucketGetter) GetFile(path string, _ *url.URL) error { return g.copy(g.key, path) }

func (g bucketGetter) Get(dir string, _ *url.URL) error {
	prefix := strings.TrimPrefix(strings.TrimSuffix(g.key, "/")+"/", "/")
	files := 0
	err := g.bucket.list(prefix, func(key string) error {
		name := strings.TrimPrefix(key, prefix)
		if strings.HasSuffix(key, "/") {
			return nil
		}
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the object %q would lie outside the source's folder", key)
		}
		if files++; files > g.maxFiles {
			return fmt.Errorf("there are more objects than the limit of %d", g.maxFiles)
		}
		return g.copy(key, filepath.Join(dir, name))
	})
	if err != nil || files > 0 {
		return err
	}
	if name := filepath.Base(g.key); prefix != g.key && filepath.IsLocal(name) {
		return g.copy(g.key, filepath.Join(dir, name))
	}
	return fmt.Errorf("there is no object under %q", prefix)
}

func (g bucketGetter) copy(key, path string) error {
	body, err := g.bucket.open(key)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if _, err := io.Copy(file, body); err != nil {
		_ = file.Close()
		return err
	}
	return file.Close()
}
