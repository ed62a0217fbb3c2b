#include "base/text.hpp"
#include "fleet/load/schema.hpp"

namespace slipway::fleet {
namespace {

using Kind = Shape::Kind;

/// Null is allowed everywhere, since it removes what `defaults` set.
Value of_types(std::vector<std::string> types) {
  types.emplace_back("null");
  return Value::map({{"type", Value::strings(types)}});
}

Value typed_default(const Key& key) {
  if (key.shape->kind == Kind::secret) return Value::map({{"env", split(key.fallback, ' ')[0]}});
  if (key.shape->kind == Kind::integer) return *parse_int(key.fallback);
  if (key.shape->kind == Kind::boolean) return key.fallback == "true";
  return key.fallback;
}

class SchemaWriter {
 public:
  Value write(const Shape& root) {
    Value schema = Value::map(
        {{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "slipway fleet file"}});
    const Value body = describe(root);
    for (const Value::Entry& entry : body.entries()) schema.set(entry.key, entry.value);
    // Deeper keys may come from another layer, so only these can be required of one place.
    for (const Key& key : root.keys) {
      if (key.required) schema.at("required").push(key.name);
    }
    schema.set("type", "object").set("definitions", definitions_);
    return schema;
  }

 private:
  Value refer(const Shape& shape) {
    if (shape.title.empty()) return describe(shape);
    if (!definitions_.contains(shape.title)) {
      Value definition = describe(shape);
      definitions_.set(shape.title, std::move(definition));
    }
    // Draft 7 ignores whatever stands beside a $ref.
    const Value ref = Value::map({{"$ref", "#/definitions/" + shape.title}});
    return Value::map({{"allOf", Value::list({ref})}});
  }

  Value with_keys(const Shape& shape, Value schema) {
    for (const Key& key : shape.keys) {
      Value property = refer(*key.shape);
      property.set("description", key.description);
      if (!key.fallback.empty()) property.set("default", typed_default(key));
      schema.at("properties").set(key.name, std::move(property));
    }
    schema.set("additionalProperties", shape.item ? refer(*shape.item) : Value(false));
    if (shape.kind == Kind::record || (shape.item && shape.item->kind == Kind::record)) {
      schema.at("patternProperties").set("^x-", true);
    }
    return schema;
  }

  Value describe(const Shape& shape) {
    switch (shape.kind) {
      case Kind::text:
        return of_types({"string", "number", "boolean"});
      case Kind::integer:
        return of_types({"integer", "string"})
            .set("pattern", "^[0-9]+$")
            .set("minimum", shape.least)
            .set("maximum", shape.most);
      case Kind::boolean:
        return of_types({"boolean", "string"}).set("pattern", "^(true|false|yes|no|on|off)$");
      case Kind::word: {
        Value choices = Value::strings(shape.words);
        if (const auto number = parse_int(shape.words.front())) choices.push(*number);
        choices.push(nullptr);
        return Value::map({{"enum", choices}});
      }
      case Kind::secret:
        return with_keys(shape,
                         of_types({"object"}).set("minProperties", 1).set("maxProperties", 1));
      case Kind::text_or_secret:
        return with_keys(shape, of_types({"string", "number", "object"}).set("maxProperties", 1));
      case Kind::list: {
        const Value item = refer(*shape.item);
        return Value::map({{"anyOf", Value::list({of_types({"array"}).set("items", item), item})}});
      }
      case Kind::record:
      case Kind::named: {
        Value map = with_keys(shape, of_types({"object"}));
        if (shape.words.empty()) return map;
        const Value words = Value::map({{"enum", Value::strings(shape.words)}});
        return Value::map({{"anyOf", Value::list({map, words})}});
      }
      case Kind::document:
        return of_types({"object", "string"});
      case Kind::patch:
        return of_types({"object", "array", "string"});
    }
    return {};
  }

  Value definitions_ = Value::map();
};

}  // namespace

Value json_schema(const Schema& schema) { return SchemaWriter().write(*schema.file); }

}  // namespace slipway::fleet
