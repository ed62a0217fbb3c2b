#include "lab/cel/cel.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

#include <fmt/core.h>
#include <fnmatch.h>
#include <regex.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::lab {
namespace {

using Type = Value::Type;
constexpr int max_depth = 100;

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

[[noreturn]] void no_overload(std::string_view operation) {
  throw Error(fmt::format("found no matching overload for '{}'", operation));
}

bool matches_pattern(const std::string& pattern, const std::string& text) {
  regex_t compiled;
  if (regcomp(&compiled, replace_all(pattern, "\\d", "[0-9]").c_str(), REG_EXTENDED) != 0) {
    throw Error("error parsing regexp");
  }
  const bool found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found;
}

Value compare(std::string_view operation, const Value& left, const Value& right) {
  if (operation == "in") {
    if (right.is_map()) return right.contains(left.text());
    if (!right.is_list()) no_overload("@in");
    return std::ranges::find(right.items(), left) != right.items().end();
  }
  if (left.type() != right.type()) no_overload(fmt::format("_{}_", operation));
  if (operation == "==" || operation == "!=") return (left == right) == (operation == "==");
  const bool less =
      left.is_string() ? left.text() < right.text() : left.to_real() < right.to_real();
  if (left == right) return operation.ends_with('=');
  return less == operation.starts_with('<');
}

Value calculate(char operation, const Value& left, const Value& right) {
  if (operation == '+' && left.is_string() && right.is_string()) return left.text() + right.text();
  const bool is_number = left.type() == Type::integer || left.type() == Type::real;
  if (!is_number || left.type() != right.type()) no_overload(fmt::format("_{}_", operation));
  const double a = *left.to_real();
  const double b = *right.to_real();
  if (operation == '/' && b == 0) throw Error("division by zero");
  const double result = operation == '+'   ? a + b
                        : operation == '-' ? a - b
                        : operation == '*' ? a * b
                                           : std::trunc(a / b);
  if (std::abs(result) > 9e18) throw Error("integer overflow");
  return left.type() == Type::real ? Value(result) : Value(static_cast<std::int64_t>(result));
}

/// A method's receiver is the first argument.
Value call(const std::string& name, const std::vector<Value>& arguments) {
  if (name == "size" && arguments.size() == 1) {
    return arguments[0].is_list() ? arguments[0].size() : arguments[0].text().size();
  }
  if (!std::ranges::all_of(arguments, &Value::is_string)) no_overload(name);
  if (name == "mac" && arguments.size() == 1) return arguments[0];
  if (arguments.size() == 2) {
    const std::string& first = arguments[0].text();
    const std::string& second = arguments[1].text();
    if (name == "glob") return matches_glob(first, second);
    if (name == "startsWith") return first.starts_with(second);
    if (name == "endsWith") return first.ends_with(second);
    if (name == "contains") return contains(first, second);
    if (name == "matches") return matches_pattern(second, first);
  }
  throw Error(fmt::format("undeclared reference to '{}'", name));
}

class Evaluator {
 public:
  Evaluator(std::string_view text, Value variables, bool is_lazy)
      : rest_(text), variables_(std::move(variables)), is_lazy_(is_lazy) {}

  bool run() {
    const bool result = truth(either());
    if (!trim(rest_).empty()) throw Error("Syntax error: extraneous input");
    return result;
  }

 private:
  [[nodiscard]] bool truth(const Value& value) const {
    if (value.type() != Type::boolean && !is_skipping_)
      throw Error("expression output type is not bool");
    return value.is_true();
  }

  /// Reads an operand. One that `is_moot` may name fields that are not there.
  bool operand(Value (Evaluator::*read)(), bool is_moot) {
    const bool was_skipping = std::exchange(is_skipping_, is_skipping_ || (is_lazy_ && is_moot));
    const bool result = truth((this->*read)());
    is_skipping_ = was_skipping;
    return result;
  }

  bool take(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    if (is_word(token.back()) && rest_.size() > token.size() && is_word(rest_[token.size()])) {
      return false;
    }
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) throw Error(fmt::format("Syntax error: missing '{}'", token));
  }

  std::string word() {
    rest_ = trim(rest_);
    std::string result(rest_.begin(), std::ranges::find_if_not(rest_, is_word));
    if (result.empty()) throw Error("Syntax error: mismatched input");
    rest_.remove_prefix(result.size());
    return result;
  }

  Value either() {
    Value result = both();
    while (take("||")) {
      const bool left = truth(result);
      result = operand(&Evaluator::both, left) || left;
    }
    return result;
  }

  Value both() {
    Value result = relation();
    while (take("&&")) {
      const bool left = truth(result);
      result = operand(&Evaluator::relation, !left) && left;
    }
    return result;
  }

  Value relation() {
    Value left = sum();
    for (const std::string_view operation : {"==", "!=", "<=", ">=", "<", ">", "in"}) {
      if (!take(operation)) continue;
      const Value right = sum();
      return is_skipping_ ? Value(false) : compare(operation, left, right);
    }
    return left;
  }

  Value sum() {
    Value result = product();
    for (bool adds = false; (adds = take("+")) || take("-");) {
      result = calculate(adds ? '+' : '-', result, product());
    }
    return result;
  }

  Value product() {
    Value result = unary();
    for (bool multiplies = false; (multiplies = take("*")) || take("/");) {
      result = calculate(multiplies ? '*' : '/', result, unary());
    }
    return result;
  }

  Value unary() {
    if (++depth_ > max_depth) throw Error("expression recursion limit exceeded");
    Value result = take("!") ? Value(!truth(unary())) : member();
    --depth_;
    return result;
  }

  Value member() {
    Value result = primary();
    while (take(".")) {
      const std::string name = word();
      if (!take("(")) {
        if (!result.contains(name) && !is_skipping_)
          throw Error(fmt::format("undefined field '{}'", name));
        result = Value(result[name]);
      } else if (name == "exists" || name == "all") {
        result = quantify(name == "all", result);
      } else {
        std::vector<Value> arguments = items(")");
        arguments.insert(arguments.begin(), result);
        result = is_skipping_ ? Value() : call(name, arguments);
      }
    }
    return result;
  }

  bool quantify(bool needs_all, const Value& list) {
    if (!list.is_list() && !is_skipping_) no_overload("exists");
    const std::string variable = word();
    expect(",");
    const std::string_view body = rest_;
    const auto holds_for = [&](const Value& item) {
      rest_ = body;
      variables_.set(variable, item);
      return truth(either());
    };
    const auto count = static_cast<std::size_t>(std::ranges::count_if(list.items(), holds_for));
    if (list.items().empty()) {
      // Steps over the body.
      variables_.set(variable, "");
      operand(&Evaluator::either, true);
    }
    variables_.erase(variable);
    expect(")");
    return needs_all ? count == list.size() : count > 0;
  }

  std::vector<Value> items(std::string_view closer) {
    std::vector<Value> result;
    while (!take(closer)) {
      if (!result.empty()) expect(",");
      result.push_back(either());
    }
    return result;
  }

  Value quoted(char quote) {
    std::string text;
    while (!rest_.starts_with(quote)) {
      if (rest_.starts_with('\\')) rest_.remove_prefix(1);
      if (rest_.empty()) throw Error("Syntax error: unterminated string");
      text += rest_.front();
      rest_.remove_prefix(1);
    }
    rest_.remove_prefix(1);
    return text;
  }

  bool has_field() {
    const Value* found = variables_.find(word());
    while (take(".")) {
      if (found == nullptr && !is_skipping_) throw Error("no such key");
      const std::string name = word();
      if (found != nullptr) found = found->find(name);
    }
    expect(")");
    return found != nullptr;
  }

  Value primary() {
    if (take("'")) return quoted('\'');
    if (take("\"")) return quoted('"');
    if (take("[")) {
      Value list = Value::list();
      list.edit_items() = items("]");
      return list;
    }
    if (take("(")) {
      Value inner = either();
      expect(")");
      return inner;
    }
    const std::string name = word();
    if (name == "has" && is_lazy_ && take("(")) return has_field();
    if (take("(")) return call(name, items(")"));
    if (name == "true" || name == "false") return name == "true";
    if (const auto number = parse_int(name)) return *number;
    if (const auto number = parse_int(name.substr(0, name.size() - 1));
        number && name.back() == 'u') {
      return static_cast<double>(*number);
    }
    if (!variables_.contains(name)) throw Error(fmt::format("undeclared reference to '{}'", name));
    return variables_[name];
  }

  std::string_view rest_;
  Value variables_;
  bool is_lazy_;
  bool is_skipping_ = false;
  int depth_ = 0;
};

}  // namespace

bool evaluate_selector(std::string_view expression, const Value& variables) {
  return Evaluator(expression, variables, false).run();
}

bool evaluate_policy(std::string_view expression, const Value& variables) {
  return Evaluator(expression, variables, true).run();
}

bool matches_glob(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

}  // namespace slipway::lab
