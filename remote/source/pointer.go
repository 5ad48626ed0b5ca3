package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	getter "github.com/hashicorp/go-getter"
	"golang.org/x/net/html"

	"tg/util"
	"tg/util/web"
)

const maxHops = 10

var relativeLocation = util.LazyRegexp(`^\.{0,2}/`)

// fetchPointer asks a URL where the source really is, and fetches it from there. The
// answer is in the header X-Terraform-Get or in a meta tag. go-getter could do this too,
// but would then fetch git sources with its own getter.
func (s *Store) fetchPointer(ctx context.Context, a Address, options FetchOptions) (entry, error) {
	u := a.url()
	u.RawQuery = strings.TrimPrefix(u.RawQuery+"&terraform-get=1", "&")
	location, err := retry(ctx, s, func() (string, error) {
		client, err := s.downloader(options.Env)
		if err != nil {
			return "", err
		}
		response, err := web.Get(ctx, client, u.String(), "")
		if err != nil {
			return "", err
		}
		defer func() { _ = response.Body.Close() }()
		location := response.Header.Get("X-Terraform-Get")
		if location == "" {
			if location, err = metaLocation(io.LimitReader(response.Body, maxAnswerSize)); err != nil {
				return "", err
			}
		}
		return absoluteLocation(response, location)
	})
	if err != nil {
		return "", err
	}
	return s.follow(ctx, location, options)
}

func metaLocation(page io.Reader) (string, error) {
	tokens := html.NewTokenizer(page)
	for tokens.Next() != html.ErrorToken {
		tag, attributes := tokens.Token(), map[string]string{}
		for _, attribute := range tag.Attr {
			attributes[attribute.Key] = attribute.Val
		}
		if tag.Data == "meta" && attributes["name"] == "terraform-get" {
			return attributes["content"], nil
		}
	}
	if err := tokens.Err(); err != io.EOF {
		return "", err
	}
	return "", nil
}

func absoluteLocation(response *http.Response, location string) (string, error) {
	if location == "" {
		return "", errors.New("the server named no place to download from (X-Terraform-Get)")
	}
	if !relativeLocation().MatchString(location) {
		return location, nil
	}
	u, err := response.Request.URL.Parse(location)
	if err != nil {
		return "", errors.New("the server named a place to download from that is no valid URL")
	}
	return u.String(), nil
}

// follow fetches the source that a server has named. If that has a
// subdirectory, the result holds only the subdirectory.
func (s *Store) follow(ctx context.Context, location string, options FetchOptions) (entry, error) {
	if options.hops++; options.hops > maxHops {
		return "", fmt.Errorf("servers pointed onwards more than %d times", maxHops)
	}
	a, err := Parse(location, string(filepath.Separator))
	if err != nil {
		return "", err
	}
	if a.getter() == "file" {
		return "", fmt.Errorf("the server named %s, which is on this machine", a)
	}
	whole, err := s.fetchOnce(ctx, a, options)
	if err != nil || a.subdir == "" {
		return whole, err
	}
	if err := s.reportDroppedLinks(whole, a); err != nil {
		return "", err
	}
	return s.part(ctx, whole, a.subdir)
}

// part copies one subdirectory of an entry into an entry of its own. The
// subdirectory "*" means the only top-level directory of an archive.
func (s *Store) part(ctx context.Context, whole entry, subdir string) (entry, error) {
	dir, err := getter.SubdirGlob(whole.tree(), subdir)
	if err != nil {
		return "", err
	}
	dropped, err := whole.droppedLinks()
	if err != nil {
		return "", err
	}
	var lost []string
	for _, link := range dropped {
		if path := filepath.Join(whole.tree(), link); util.Within(dir, path) {
			lost = append(lost, util.Rel(dir, path))
		}
	}
	name := "part-" + util.HashName(filepath.Base(string(whole))+"//"+subdir)
	return s.build(ctx, name, func(tree string) (string, error) {
		if err := os.CopyFS(tree, os.DirFS(dir)); err != nil {
			return "", err
		}
		// Each dropped symlink is recreated pointing at itself. tidy then drops
		// it again, and lists it for the new entry too.
		for _, link := range lost {
			if err := os.Symlink(filepath.Base(link), filepath.Join(tree, link)); err != nil {
				return "", err
			}
		}
		return name, nil
	})
}
