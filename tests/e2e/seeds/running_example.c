/* A program with the control flow of the running example in "Rare-Seed Generation for Fuzzing". */
static const char* cursor;

static void parse_cmt(void) {
  if (*cursor == '>' || *cursor == '<') ++cursor;
}

static int parse_att(void) {
  if (cursor[0] == 'A' && cursor[1] == 'T' && cursor[2] == 'T') return 1;
  return 0;
}

int main(int argc, char** argv) {
  (void)argc;
  cursor = argv[1];
  if (cursor[0] == 'D' && cursor[1] == 'O' && cursor[2] == 'C') {
    cursor += 3;
    parse_cmt();
    if (parse_att()) return 2;
    return 1;
  }
  return 0;
}
