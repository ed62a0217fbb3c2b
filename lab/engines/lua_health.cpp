#include <memory>

#include <lua.hpp>

#include "lab/engines/health.hpp"

namespace slipway::lab::engines {
namespace {

constexpr int most_instructions = 1'000'000;

/// Leaves only what Argo CD gives a script, with the lab's time in place of the machine's.
constexpr const char* sandbox = R"(
local now = ...
local time, date = os.time, os.date
os = {
  time = function(parts) return parts and time(parts) or now end,
  date = function(format, at) return date(format, at or now) end,
}
function require(name) return name == "os" and os or error("module " .. name .. " not found") end
dofile, loadfile, print = nil, nil, function() end
)";

void push(lua_State* lua, const Value& value) {
  lua_checkstack(lua, 4);
  if (value.is_null()) {
    lua_pushnil(lua);
  } else if (value.is_string()) {
    lua_pushlstring(lua, value.text().data(), value.text().size());
  } else if (value.type() == Value::Type::boolean) {
    lua_pushboolean(lua, value.is_true() ? 1 : 0);
  } else if (value.is_scalar()) {
    lua_pushnumber(lua, value.to_real().value_or(0));
  } else {
    lua_newtable(lua);
  }
  for (int index = 0; const Value& item : value.items()) {
    push(lua, item);
    lua_rawseti(lua, -2, ++index);
  }
  for (const Value::Entry& entry : value.entries()) {
    push(lua, entry.value);
    lua_setfield(lua, -2, entry.key.c_str());
  }
}

std::string pop_text(lua_State* lua) {
  const char* found = lua_tostring(lua, -1);
  std::string text = found == nullptr ? "" : found;
  lua_pop(lua, 1);
  return text;
}

void give_up(lua_State* lua, lua_Debug* /*where*/) { luaL_error(lua, "context deadline exceeded"); }

}  // namespace

Health scripted_health(const std::string& script, const Value& object, Time now) {
  const std::unique_ptr<lua_State, void (*)(lua_State*)> owner(luaL_newstate(), lua_close);
  lua_State* lua = owner.get();
  for (const lua_CFunction open : {luaopen_base, luaopen_table, luaopen_os}) {
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 0);
  }
  luaL_loadstring(lua, sandbox);
  lua_pushinteger(lua, now.time_since_epoch() / 1s);
  lua_call(lua, 1, 0);
  push(lua, object);
  lua_setglobal(lua, "obj");
  lua_sethook(lua, give_up, LUA_MASKCOUNT, most_instructions);
  if (luaL_loadbuffer(lua, script.data(), script.size(), "<string>") != 0 ||
      lua_pcall(lua, 0, 1, 0) != 0) {
    return {"Unknown", pop_text(lua)};
  }
  if (!lua_istable(lua, -1)) return {"Unknown", "expect table output from Lua script"};
  Health health;
  for (auto [key, field] : {std::pair{"status", &health.status}, {"message", &health.message}}) {
    lua_pushstring(lua, key);
    lua_rawget(lua, -2);
    *field = pop_text(lua);
  }
  for (const char* valid : {"Healthy", "Progressing", "Degraded", "Suspended", "Missing"}) {
    if (health.status == valid) return health;
  }
  return {"Unknown", "Lua returned an invalid health status"};
}

}  // namespace slipway::lab::engines
