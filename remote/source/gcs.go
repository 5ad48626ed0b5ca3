package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"

	"tg/remote/internal/gcp"
	"tg/util"
)

// A gcsPlace is the object, or the prefix of objects, that a URL names. A generation of 0 means the current one.
type gcsPlace struct {
	bucket, key string
	generation  int64
}

func parseGCS(u *url.URL) (gcsPlace, error) {
	parts := strings.SplitN(u.Path, "/", 5)
	// Requests always go to Google, so an address with another host would fetch something that it does not name.
	if !strings.HasSuffix(u.Host, ".googleapis.com") || len(parts) < 5 || parts[1] != "storage" || parts[3] == "" {
		return gcsPlace{}, errors.New("write a GCS source as gcs::https://www.googleapis.com/storage/v1/BUCKET/OBJECT")
	}
	generation, err := strconv.ParseInt(cmp.Or(u.Fragment, "0"), 10, 64)
	if err != nil {
		return gcsPlace{}, fmt.Errorf("the generation after # must be a number, not %q", u.Fragment)
	}
	return gcsPlace{bucket: parts[3], key: parts[4], generation: generation}, nil
}

type gcsBucket struct {
	ctx        context.Context
	objects    gcp.SourceBucket
	generation int64
}

func (s *Store) newGCSGetter(ctx context.Context, u *url.URL, env util.Env) (bucketGetter, error) {
	place, err := parseGCS(u)
	if err != nil {
		return bucketGetter{}, err
	}
	objects, err := s.gcp.SourceBucket(ctx, place.bucket, env, s.limits.bytes)
	if err != nil {
		return bucketGetter{}, withoutUnsure(err)
	}
	return bucketGetter{bucket: gcsBucket{ctx, objects, place.generation}, key: place.key, maxFiles: s.limits.files}, nil
}

func (b gcsBucket) list(prefix string, visit func(key string) error) error {
	return b.objects.List(b.ctx, prefix, visit)
}

func (b gcsBucket) open(key string) (io.ReadCloser, error) {
	return b.objects.Open(b.ctx, key, b.generation)
}
