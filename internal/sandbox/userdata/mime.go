package userdata

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"
)

// documents returns the parts of one media type, in order. Data that is not a
// MIME message is returned whole.
func documents(data []byte, mediaType string) ([][]byte, error) {
	message, err := mail.ReadMessage(bytes.NewReader(data))
	if err != nil || message.Header.Get("Content-Type") == "" {
		return [][]byte{data}, nil
	}
	found, err := walkPart(message.Header.Get, message.Body, mediaType)
	if err != nil {
		return nil, fmt.Errorf("read MIME: %w", err)
	}
	return found, nil
}

func walkPart(header func(string) string, body io.Reader, want string) ([][]byte, error) {
	if header("Content-Type") == "" {
		return nil, nil
	}
	mediaType, parameters, err := mime.ParseMediaType(header("Content-Type"))
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(mediaType, "multipart/") {
		return walkParts(multipart.NewReader(body, parameters["boundary"]), want)
	}
	if mediaType != want {
		return nil, nil
	}
	if strings.EqualFold(header("Content-Transfer-Encoding"), "base64") {
		body = base64.NewDecoder(base64.StdEncoding, body)
	}
	data, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	data, err = gunzip(data)
	return [][]byte{data}, err
}

func walkParts(parts *multipart.Reader, want string) ([][]byte, error) {
	var all [][]byte
	for {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return nil, err
		}
		found, err := walkPart(part.Header.Get, part, want)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
}
