/* Lua's parser; nothing is run. As in Lua's own prompt, an error at <eof> means "incomplete". */
#include <lauxlib.h>
#include <lua.h>
#include <string.h>

#include "feeler/shim.h"

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  enum { MESSAGE_START = 12 }; /* later on, a message may quote the input */
  static lua_State* state;
  static const char mark[] = "<eof>";
  size_t length = 0;
  if (!state) state = luaL_newstate();
  lua_settop(state, 0);
  if (luaL_loadbufferx(state, (const char*)data, size, "=", "t") == LUA_OK) return feeler_complete();

  const char* message = lua_tolstring(state, -1, &length);
  const int open = length >= strlen(mark) && strcmp(message + length - strlen(mark), mark) == 0;
  const char* text = message + strcspn(message, " "); /* past the line number */
  return feeler_with_reply(open ? feeler_incomplete() : feeler_incorrect(), text,
                           strnlen(text, MESSAGE_START));
}
