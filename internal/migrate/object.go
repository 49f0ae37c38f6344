package migrate

// object is a JSON object, which a step edits in place. Each getter gives the zero value for a field that is absent.
type object map[string]any

func (o object) has(field string) bool {
	_, ok := o[field]
	return ok
}

func (o object) text(field string) string {
	s, _ := o[field].(string)
	return s
}

func (o object) flag(field string) bool { return o[field] == true }

// child is the object in a field. It is nil, and must not be written to, if there is none.
func (o object) child(field string) object { return asObject(o[field]) }

// list is the array in a field.
func (o object) list(field string) []any {
	values, _ := o[field].([]any)
	return values
}

// children lists the objects in an array.
func (o object) children(field string) (objects []object) {
	for _, value := range o.list(field) {
		objects = append(objects, asObject(value))
	}
	return objects
}

// add appends to the array in a field.
func (o object) add(field string, value any) { o[field] = append(o.list(field), value) }

// fill sets a field that is absent.
func (o object) fill(field string, value any) {
	if !o.has(field) {
		o[field] = value
	}
}

func asObject(value any) object {
	if o, ok := value.(object); ok {
		return o
	}
	o, _ := value.(map[string]any)
	return o
}
