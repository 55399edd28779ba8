package bootstrap

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"net/textproto"
	"regexp"
	"strings"
)

const (
	typeNodeConfig = "application/node.eks.aws"
	typeScript     = "text/x-shellscript"
)

// part is one part of a MIME archive, with its body still in its transfer encoding.
type part struct {
	header textproto.MIMEHeader
	body   []byte
}

func newPart(mediaType, body string) part {
	if strings.HasPrefix(mediaType, "text/") {
		mediaType += `; charset="utf-8"`
	}
	return part{textproto.MIMEHeader{"Content-Type": {mediaType}}, []byte(body)}
}

func (p part) is(mediaType string) bool {
	declared, _, _ := mime.ParseMediaType(p.header.Get("Content-Type"))
	return declared == mediaType
}

var (
	mimeHeader     = regexp.MustCompile(`(?i)^(MIME-Version|Content-Type):`)
	nodeConfigKind = regexp.MustCompile(`(?m)(^|[{,])\s*["']?kind["']?\s*:\s*["']?NodeConfig\b`)

	errArchive = errors.New("spec.userData starts like a MIME archive but is not one; check that a blank line follows each " +
		"set of headers, that Content-Type names the boundary, and that the last boundary ends in --")
)

// userParts splits the user's own user data, which may be an archive, a script, a cloud-config or a NodeConfig.
func userParts(userData string) ([]part, error) {
	text := strings.TrimLeft(userData, " \t\r\n")
	switch {
	case text == "":
		return nil, nil
	case mimeHeader.MatchString(text):
		return archiveParts(text)
	case strings.HasPrefix(text, "#!"):
		return []part{newPart(typeScript, text)}, nil
	case strings.HasPrefix(text, "#cloud-config"):
		return []part{newPart("text/cloud-config", text)}, nil
	case strings.HasPrefix(text, "#cloud-boothook"):
		return []part{newPart("text/cloud-boothook", text)}, nil
	case nodeConfigKind.MatchString(text):
		return []part{newPart(typeNodeConfig, userData)}, nil
	}
	// cloud-init executes a script as a file, which fails without an interpreter line.
	return []part{newPart(typeScript, "#!/bin/bash\n"+text)}, nil
}

func archiveParts(text string) ([]part, error) {
	message, err := mail.ReadMessage(strings.NewReader(text))
	if err != nil {
		return nil, errArchive
	}
	header := textproto.MIMEHeader(message.Header)
	header.Del("MIME-Version")
	return flatten(header, message.Body)
}

// flatten returns the leaves of an archive, since nodeadm does not look into nested ones.
func flatten(header textproto.MIMEHeader, body io.Reader) ([]part, error) {
	mediaType, params, err := mime.ParseMediaType(header.Get("Content-Type"))
	if err != nil {
		return nil, errArchive
	}
	if !strings.HasPrefix(mediaType, "multipart/") {
		content, err := io.ReadAll(body)
		if err != nil {
			return nil, errArchive
		}
		return []part{{header, content}}, nil
	}
	var parts []part
	reader := multipart.NewReader(body, params["boundary"])
	for {
		next, err := reader.NextRawPart()
		// Only a bare EOF is the archive's end. A wrapped one means that it was cut short.
		if err == io.EOF && len(parts) > 0 {
			return parts, nil
		}
		if err != nil {
			return nil, errArchive
		}
		leaves, err := flatten(next.Header, next)
		if err != nil {
			return nil, err
		}
		parts = append(parts, leaves...)
	}
}

// writeArchive joins parts into a MIME archive. The boundary is a hash of the parts, so it is repeatable and no part
// can contain it.
func writeArchive(parts []part) ([]byte, error) {
	digest := sha256.New()
	for _, p := range parts {
		digest.Write(p.body)
	}
	var out bytes.Buffer
	w := multipart.NewWriter(&out)
	if err := w.SetBoundary(fmt.Sprintf("tenon-%x", digest.Sum(nil)[:12])); err != nil {
		return nil, err
	}
	fmt.Fprintf(&out, "MIME-Version: 1.0\r\nContent-Type: multipart/mixed; boundary=%q\r\n\r\n", w.Boundary())
	for _, p := range parts {
		body, err := w.CreatePart(p.header)
		if err != nil {
			return nil, err
		}
		if _, err := body.Write(p.body); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}
