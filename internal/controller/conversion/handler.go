package conversion

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"example.com/weft/internal/frontend/conversion"
)

// MaxRequestBytes bounds one request, which holds all objects of one page of a list.
const MaxRequestBytes = 128 << 20

// converterSource finds the converter of a CRD by the digest of its rules.
type converterSource interface {
	get(ctx context.Context, crd, digest string) (*conversion.Converter, error)
}

// handler answers ConversionReviews.
type handler struct {
	authority  *authority
	converters converterSource
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	keys, err := h.authority.current(r.Context())
	if err != nil || subtle.ConstantTimeCompare([]byte(r.PathValue("token")), []byte(keys.token)) != 1 {
		http.NotFound(w, r)
		return
	}
	var body strings.Builder
	if r.ContentLength <= MaxRequestBytes {
		body.Grow(int(max(r.ContentLength, 0)))
		// Most requests hold one object, and are smaller than the buffer that io.Copy would make.
		_, err = io.CopyBuffer(&body, http.MaxBytesReader(w, r.Body, MaxRequestBytes), make([]byte, 4<<10))
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || r.ContentLength > MaxRequestBytes {
		http.Error(w, fmt.Sprintf("a conversion request may have at most %d MiB; list in pages", MaxRequestBytes>>20), http.StatusRequestEntityTooLarge)
		return
	}
	review := gjson.Parse(body.String()).Map()
	request := review["request"].Map()
	if err != nil || review["kind"].Str != "ConversionReview" || review["apiVersion"].Str != apiextensionsv1.SchemeGroupVersion.String() || !request["objects"].IsArray() {
		http.Error(w, "only a ConversionReview of apiextensions.k8s.io/v1 is answered", http.StatusBadRequest)
		return
	}

	var objects []byte
	converter, err := h.converters.get(r.Context(), r.PathValue("crd"), r.PathValue("digest"))
	if err == nil {
		desired := request["desiredAPIVersion"].Str
		objects, err = convertAll(converter, request["objects"], desired[strings.LastIndex(desired, "/")+1:])
	}
	result := map[string]string{"status": "Success"}
	if err != nil {
		objects, result = nil, map[string]string{"status": "Failure", "message": err.Error()}
	}
	uid, _ := json.Marshal(request["uid"].Str) // Texts always marshal.
	verdict, _ := json.Marshal(result)
	answer := fmt.Appendf(nil, `{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","response":{"uid":%s,"result":%s,"convertedObjects":[%s]}}`, uid, verdict, objects)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
	_, _ = w.Write(answer) // The API server reports a broken connection.
}

// convertAll returns the objects in another version, with commas between them.
func convertAll(converter *conversion.Converter, objects gjson.Result, version string) (out []byte, err error) {
	for _, object := range objects.ForEach {
		if len(out) > 0 {
			out = append(out, ',')
		}
		if out, err = appendConverted(out, converter, object, version); err != nil {
			return nil, fmt.Errorf("converting %s: %w", object.Get("metadata.name").Str, err)
		}
	}
	return out, nil
}

// appendConverted decodes only what conversion reads. Status passes through as
// text, and the API server restores all metadata but labels and annotations by itself.
func appendConverted(out []byte, converter *conversion.Converter, source gjson.Result, version string) ([]byte, error) {
	fields, metadata := source.Map(), map[string]any{}
	for key, value := range fields["metadata"].ForEach {
		switch key.Str {
		case "name", "namespace", "uid", "labels", "annotations":
			metadata[key.Str] = value.Value()
		}
	}
	object := map[string]any{"apiVersion": fields["apiVersion"].Str, "kind": fields["kind"].Str, "metadata": metadata}
	if raw := fields["spec"].Raw; raw != "" {
		var spec any
		if utiljson.Unmarshal([]byte(raw), &spec) != nil {
			return nil, errors.New("its spec is not JSON")
		}
		object["spec"] = spec
	}
	status, held := fields["status"], ""
	if converter.Holds(conversion.VersionOf(object)) {
		held = status.Get(conversion.HeldField).Str
	}
	converted, nowHeld, err := converter.ConvertHeld(object, held, version)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(converted)
	if err != nil {
		return nil, err
	}
	out = append(out, data...)
	text := status.Raw
	if held != nowHeld {
		text = withHeld(status, nowHeld)
	}
	if text != "" {
		out = append(append(append(out[:len(out)-1], `,"status":`...), text...), '}')
	}
	return out, nil
}

// withHeld returns the text of a status with conversion.HeldField set, or without it if held is empty.
func withHeld(status gjson.Result, held string) string {
	var members []string
	for key, value := range status.ForEach {
		if status.IsObject() && key.Str != conversion.HeldField {
			members = append(members, key.Raw+":"+value.Raw)
		}
	}
	if held != "" {
		members = append(members, string(gjson.AppendJSONString([]byte(`"`+conversion.HeldField+`":`), held)))
	}
	return "{" + strings.Join(members, ",") + "}"
}
