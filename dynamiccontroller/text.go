package dynamiccontroller

import (
	"bytes"
	"sync"
	"weak"

	"github.com/klauspost/compress/s2"
	"github.com/tidwall/gjson"
)

// The objects in one large cache mostly come from a few templates, and differ in little
// but names and uids. So such a cache compresses each against one of its first objects,
// which makes it several times smaller. An object is unpacked when somebody reads
// it, and stays so until the next garbage collection.

// packFrom is the size from which a cache packs its objects. Below it, the dictionary would cost more than it saves.
const packFrom = 100

// text is the JSON of an Object, in either form. It is safe for concurrent use.
type text struct {
	mu sync.Mutex
	// plain is nil once the text is packed.
	plain      *plainText
	packed     []byte
	dictionary *s2.Dict
	unpacked   weak.Pointer[plainText]
}

// plainText is an object's JSON, with the two parts of it that are read most.
type plainText struct{ json, labels, annotations string }

func newPlainText(json string) *plainText {
	plain := &plainText{json: json}
	for key, value := range gjson.Get(json, "metadata").ForEach {
		switch key.Str {
		case "labels":
			plain.labels = value.Raw
		case "annotations":
			plain.annotations = value.Raw
		}
	}
	return plain
}

func (t *text) read() *plainText {
	if t == nil {
		return &plainText{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.plain != nil {
		return t.plain
	}
	plain := t.unpacked.Value()
	if plain == nil {
		json, err := t.dictionary.Decode(nil, t.packed)
		if err != nil {
			// Reading on would take a child for one without labels or content.
			panic("dynamiccontroller: a cached object cannot be unpacked: " + err.Error())
		}
		plain = newPlainText(string(json))
		t.unpacked = weak.Make(plain)
	}
	return plain
}

// packer packs the objects of one cache. It is not safe for concurrent use.
type packer struct {
	dictionary *s2.Dict
	modelSize  int
	buffer     []byte
}

// largestPacked keeps the buffer small. A larger object has little in common with the dictionary anyway.
const largestPacked = 32 << 10

func (p *packer) pack(t *text) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.plain == nil || len(t.plain.json) > largestPacked {
		return
	}
	json := []byte(t.plain.json)
	// An object gains its status after it is made, so a much longer one is the better model.
	if p.dictionary == nil || len(json) > p.modelSize*3/2 {
		p.dictionary, p.modelSize = s2.MakeDict(json, nil), len(json)
	}
	p.buffer = p.dictionary.Encode(p.buffer[:cap(p.buffer)], json)
	t.packed, t.dictionary, t.unpacked, t.plain = bytes.Clone(p.buffer), p.dictionary, weak.Make(t.plain), nil
}
