package dynamiccontroller

import (
	"errors"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Object is an immutable Kubernetes object, kept as JSON without its
// managedFields. Decoded into maps it would be several times the size.
type Object struct {
	Namespace, Name string
	UID             types.UID
	ResourceVersion string
	Generation      int64
	// Deleting is set once the object has a deletionTimestamp.
	Deleting bool
	// Claimed says that the Codec's manager set the Codec's label. A label that
	// was copied from another object belongs to whoever copied it.
	Claimed bool

	text *text
	// Objects made from one template share these.
	applier, applied, contributed, lastWriter unique.Handle[string]
	appliedAt                                 int64
}

// JSON returns the object without its managedFields.
func (o *Object) JSON() string { return o.text.read().json }

// Decode stores the object in a struct or a map, with whole numbers as int64.
func (o *Object) Decode(into any) error { return utiljson.Unmarshal([]byte(o.JSON()), into) }

// Label returns the value of a label, or "".
func (o *Object) Label(key string) string { return member(o.text.read().labels, key).Str }

// Annotation returns the value of an annotation, or "".
func (o *Object) Annotation(key string) string { return member(o.text.read().annotations, key).Str }

// Labels returns a copy of the labels.
func (o *Object) Labels() map[string]string { return texts(o.text.read().labels) }

// Annotations returns a copy of the annotations.
func (o *Object) Annotations() map[string]string { return texts(o.text.read().annotations) }

func texts(object string) map[string]string {
	values := map[string]string{}
	for key, value := range gjson.Parse(object).ForEach {
		values[key.Str] = value.Str
	}
	return values
}

// AppliedFields returns, in the FieldsV1 format, what the Codec's manager owns
// through server-side apply. It is empty if that manager never applied.
func (o *Object) AppliedFields() string { return o.applied.Value() }

// Applier returns the name of the manager that AppliedFields speaks of.
func (o *Object) Applier() string { return o.applier.Value() }

// AppliedAt returns when that manager last changed the object. It is zero if it never did.
func (o *Object) AppliedAt() time.Time {
	if o.appliedAt == 0 {
		return time.Time{}
	}
	return time.Unix(o.appliedAt, 0)
}

// ContributedFields is like AppliedFields, for a manager among the Codec's Contributors.
func (o *Object) ContributedFields(manager string) string {
	return member(o.contributed.Value(), manager).Raw
}

// Contributors returns the managers for which ContributedFields has any.
func (o *Object) Contributors() (managers []string) {
	for manager := range gjson.Parse(o.contributed.Value()).ForEach {
		managers = append(managers, strings.Clone(manager.Str))
	}
	return managers
}

// LastWriter returns the last manager, other than the Codec's, to write anything but status.
func (o *Object) LastWriter() string { return o.lastWriter.Value() }

// member looks up one key, which unlike a gjson path may hold any character.
func member(object, key string) gjson.Result {
	for k, value := range gjson.Parse(object).ForEach {
		if k.Str == key {
			return value
		}
	}
	return gjson.Result{}
}

// Codec turns the API server's JSON into Objects.
type Codec struct {
	// Manager is the field manager whose entry in managedFields is kept.
	Manager string
	// ManagerPrefix, if set, starts the names of other managers that count as Manager.
	ManagerPrefix string
	// Contributors start the names of the managers whose entries are kept beside that one.
	Contributors []string
	// Label is the label whose value is an object's topic.
	Label string
}

// Object parses one object.
func (c Codec) Object(data []byte) (*Object, error) {
	if !gjson.ValidBytes(data) {
		return nil, errNotAnObject
	}
	return c.parse(gjson.ParseBytes(data), metav1.TypeMeta{})
}

// List parses a list of objects.
func (c Codec) List(data []byte) ([]*Object, metav1.ListMeta, error) {
	if !gjson.ValidBytes(data) {
		return nil, metav1.ListMeta{}, errNotAnObject
	}
	var (
		itemType metav1.TypeMeta
		listMeta metav1.ListMeta
		items    gjson.Result
	)
	for key, value := range gjson.ParseBytes(data).ForEach {
		switch key.Str {
		case "apiVersion":
			itemType.APIVersion = value.Str
		case "kind":
			itemType.Kind = strings.TrimSuffix(value.Str, "List")
		case "metadata":
			listMeta.ResourceVersion = strings.Clone(value.Get("resourceVersion").Str)
			listMeta.Continue = strings.Clone(value.Get("continue").Str)
		case "items":
			items = value
		}
	}
	var objects []*Object
	for _, item := range items.Array() {
		object, err := c.parse(item, itemType)
		if err != nil {
			return nil, listMeta, err
		}
		objects = append(objects, object)
	}
	return objects, listMeta, nil
}

var errNotAnObject = errors.New("the API server's answer is not a Kubernetes object")

// parse copies an object into a string of its own. It writes the type first,
// since the items of a built-in list come without one.
func (c Codec) parse(source gjson.Result, typ metav1.TypeMeta) (*Object, error) {
	var metadata gjson.Result
	rest := make([]string, 0, 8)
	for key, value := range source.ForEach {
		switch key.Str {
		case "apiVersion":
			typ.APIVersion = value.Str
		case "kind":
			typ.Kind = value.Str
		case "metadata":
			metadata = value
		default:
			rest = append(rest, ",", key.Raw, ":", value.Raw)
		}
	}
	if !metadata.IsObject() {
		return nil, errNotAnObject
	}

	object := &Object{}
	var managedFields gjson.Result
	parts := append(make([]string, 0, 64), `{"apiVersion":"`, typ.APIVersion, `","kind":"`, typ.Kind, `","metadata":{`)
	separator := ""
	for key, value := range metadata.ForEach {
		switch {
		case key.Str == "managedFields":
			managedFields = value
		case key.Str == "annotations" && typ.Kind == partialKind:
			parts = append(parts, separator, key.Raw, ":", shortAnnotations(value))
			separator = ","
		default:
			parts = append(parts, separator, key.Raw, ":", value.Raw)
			separator = ","
		}
	}
	parts = append(append(append(parts, "}"), rest...), "}")
	object.text = &text{plain: newPlainText(strings.Join(parts, ""))}
	object.readMetadata(metadata)
	c.readManagers(object, managedFields)
	return object, nil
}

// shortAnnotations leaves out long values, such as the copy of the whole object that kubectl keeps.
func shortAnnotations(annotations gjson.Result) string {
	const longest = 64
	var short []string
	for key, value := range annotations.ForEach {
		if len(value.Raw) <= longest {
			short = append(short, key.Raw+":"+value.Raw)
		}
	}
	return "{" + strings.Join(short, ",") + "}"
}

// readMetadata copies each field, so that it keeps no larger text alive.
func (o *Object) readMetadata(metadata gjson.Result) {
	for key, value := range metadata.ForEach {
		switch key.Str {
		case "namespace":
			o.Namespace = strings.Clone(value.Str)
		case "name":
			o.Name = strings.Clone(value.Str)
		case "uid":
			o.UID = types.UID(strings.Clone(value.Str))
		case "resourceVersion":
			o.ResourceVersion = strings.Clone(value.Str)
		case "generation":
			o.Generation = value.Int()
		case "deletionTimestamp":
			o.Deleting = value.Str != ""
		}
	}
}

// managedEntry is one entry of managedFields. Its manager is both decoded and as JSON.
type managedEntry struct {
	manager                              gjson.Result
	operation, subresource, time, fields string
}

func readEntry(raw gjson.Result) (entry managedEntry) {
	for key, value := range raw.ForEach {
		switch key.Str {
		case "manager":
			entry.manager = value
		case "operation":
			entry.operation = value.Str
		case "subresource":
			entry.subresource = value.Str
		case "time":
			entry.time = value.Str
		case "fieldsV1":
			entry.fields = value.Raw
		}
	}
	return entry
}

func (c Codec) readManagers(object *Object, managedFields gjson.Result) {
	var applied, last managedEntry
	var contributed []string
	for _, raw := range managedFields.ForEach {
		entry := readEntry(raw)
		name := entry.manager.Str
		if entry.fields != "" && slices.ContainsFunc(c.Contributors, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			contributed = append(contributed, entry.manager.Raw+":"+entry.fields)
		}
		switch {
		case entry.subresource == "status":
		case name == c.Manager || c.ManagerPrefix != "" && strings.HasPrefix(name, c.ManagerPrefix):
			labels := member(member(entry.fields, "f:metadata").Raw, "f:labels")
			claims := member(labels.Raw, "f:"+c.Label).Exists()
			// Of two such managers, the one that set the label is the object's.
			if entry.operation == string(metav1.ManagedFieldsOperationApply) && (claims || applied.fields == "") {
				applied = entry
			}
			object.Claimed = object.Claimed || claims
		case entry.time >= last.time:
			last = entry
		}
	}
	if at, err := time.Parse(time.RFC3339, applied.time); err == nil {
		object.appliedAt = at.Unix()
	}
	object.applier, object.applied = unique.Make(applied.manager.Str), unique.Make(applied.fields)
	object.contributed, object.lastWriter = unique.Make("{"+strings.Join(contributed, ",")+"}"), unique.Make(last.manager.Str)
}

// item is an Object as client-go's reflector needs it.
type item struct{ *Object }

func (i item) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (i item) DeepCopyObject() runtime.Object   { return i }
func (i item) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{ResourceVersion: i.ResourceVersion}
}
